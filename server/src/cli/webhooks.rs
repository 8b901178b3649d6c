//! `webhook`.

use std::process::ExitCode;

use crashyard_shared::api::notifications::{AddWebhook, WebhookFormat};

use super::data::DataArgs;
use crate::services::Caller;
use crate::services::notifications::webhooks;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send notifications to an address, and print the key that signs them
    #[command(
        after_help = "Example:\n  crashyard webhook add https://chat.example.org/hooks/abc --slack --product imgtool"
    )]
    Add {
        url: String,
        /// Send text for Slack, Mattermost or Discord; Slack's own addresses get that by themselves
        #[arg(long)]
        slack: bool,
        /// Only this product's notifications
        #[arg(long)]
        product: Option<String>,
        /// What to call it under Settings
        #[arg(long)]
        label: Option<String>,
        #[command(flatten)]
        data: DataArgs,
    },
}

pub fn run(Command::Add { url, slack, product, label, data }: Command) -> anyhow::Result<ExitCode> {
    let (format, product) = (slack.then_some(WebhookFormat::Slack), product.unwrap_or_default());
    let request = AddWebhook {
        url,
        label: label.unwrap_or_default(),
        format,
        product,
        kinds: Vec::new(),
        secret: None,
    };
    let added = webhooks::add(&data.open_to_add()?, &Caller::command_line(), request)?;
    eprintln!("Added a webhook to {}. Its messages are signed with this key:", added.webhook.origin);
    println!("{}", added.secret);
    Ok(ExitCode::SUCCESS)
}
