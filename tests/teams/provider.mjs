// A real OpenID provider on loopback, whose login form takes any name. Arguments: its port, and the server's address.
import Provider from "oidc-provider";

const [port, server] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "crashyard", client_secret: "a secret", redirect_uris: [`${server}/oidc/callback/`] }],
  claims: { profile: ["preferred_username"] },
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: `id of ${id}`, preferred_username: id }) }),
});
provider.listen(Number(port), "127.0.0.1");
