// Asks for the session and the home page's bugs while the app is still being fetched and compiled.
{
  const [SESSION, BUGS] = ["/api/v1/session", "/api/v1/bugs"];
  const replies = new Map([[SESSION, fetch(SESSION)]]);

  const fetchBugs = async () => {
    const user = await replies.get(SESSION).then((reply) => reply.clone().json()).then((it) => it.user, () => null);
    if (user) return fetch(BUGS);
    replies.delete(BUGS);
  };
  if (["/", "/crashmanager/bugs/"].includes(location.pathname + location.search)) replies.set(BUGS, fetchBugs());

  // Each reply is handed out once, so that later requests see later data.
  window.takeEarlyReply = (url) => {
    const reply = replies.get(url);
    replies.delete(url);
    return reply;
  };
}
