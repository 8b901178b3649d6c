//! The server's own HTTP requests, to addresses that an admin has set.

use std::sync::LazyLock;
use std::time::Duration;

use crate::tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(30);

/// Follows no redirect, and takes every status as an answer.
pub fn agent() -> ureq::Agent {
    static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
        ureq::Agent::config_builder()
            .tls_config(tls::for_http())
            .user_agent(concat!("crashyard/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            // A write on a connection that the other side has closed would have an unknown outcome.
            .max_idle_connections(0)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(TIMEOUT))
            .build()
            .new_agent()
    });
    AGENT.clone()
}
