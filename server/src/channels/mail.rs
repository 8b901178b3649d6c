//! E-mail through SMTP.

use std::time::Duration;

use crashyard_shared::api::notifications::{MailSecurity, MailServer};
use crashyard_shared::lifecycle::markup::one_line;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::authentication::Credentials;
use lettre::{SmtpTransport, Transport};

use super::{Failure, Message, Retry, TEST_TEXT};

const TIMEOUT: Duration = Duration::from_secs(15);

pub fn parse_address(address: &str) -> Result<Mailbox, String> {
    address.parse().map_err(|_| format!("{address:?} is not an e-mail address"))
}

pub fn send(server: &MailServer, password: &str, to: &str, message: &Message) -> Result<(), Failure> {
    let hopeless = |reason: String| Failure { reason, retry: Retry::Never };
    let from = parse_address(&server.from).map_err(hopeless)?;
    let mail = lettre::Message::builder()
        .message_id(Some(format!("<{}@{}>", message.id, from.email.domain())))
        .from(from)
        .to(parse_address(to).map_err(hopeless)?)
        .subject(subject(message))
        .header(ContentType::TEXT_PLAIN)
        .body(text(message))
        .map_err(|error| hopeless(error.to_string()))?;
    let transport = match server.security {
        MailSecurity::Starttls => SmtpTransport::starttls_relay(&server.host),
        MailSecurity::Tls => SmtpTransport::relay(&server.host),
        MailSecurity::None => Ok(SmtpTransport::builder_dangerous(&server.host)),
    };
    let mut transport =
        transport.map_err(|error| hopeless(error.to_string()))?.port(server.port).timeout(Some(TIMEOUT));
    if !server.username.is_empty() {
        transport = transport.credentials(Credentials::new(server.username.clone(), password.to_owned()));
    }
    transport.build().send(&mail).map(drop).map_err(|error| {
        // A refused login (53x) is worth retrying: an admin can still mend it.
        let refused = error.is_permanent() && error.status().is_none_or(|code| u16::from(code) / 10 != 53);
        Failure {
            reason: one_line(&error.to_string(), 400),
            retry: if refused { Retry::Never } else { Retry::After(0) },
        }
    })
}

fn subject(message: &Message) -> String {
    let words = match message.notices {
        [] => "Test message".to_owned(),
        [only] => format!("{} in {}: {}", only.kind.label(), only.product, only.title),
        many => format!("{} notifications", many.len() + message.more),
    };
    format!("[crashyard] {}", one_line(&words, 160))
}

fn text(message: &Message) -> String {
    let mut paragraphs: Vec<_> = (message.notices.iter())
        .map(|notice| {
            let headline = format!("{} in {}: {}", notice.kind.label(), notice.product, notice.title);
            format!("{}\n{}\n{}", one_line(&headline, 500), one_line(&notice.detail, 500), notice.url)
        })
        .collect();
    if message.more > 0 {
        paragraphs.push(format!("And {} more, in your inbox.", message.more));
    }
    if paragraphs.is_empty() { TEST_TEXT.to_owned() } else { paragraphs.join("\n\n") }
}
