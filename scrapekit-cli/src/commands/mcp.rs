//! `mcp`.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use polite_fetch::{Cause, Purpose};
use polite_mcp::Server;

use crate::failure::{Failure, INTERRUPTED};
use crate::output::say;
use crate::progress::Progress;
use crate::rendering::{Rendering, warn_of_root};
use crate::settings::{Manners, Settings, given};
use crate::sharing::Sharing;
use crate::{advice, runtime};

const USER_AGENT: &str =
    concat!("scrapekit/", env!("CARGO_PKG_VERSION"), " (MCP server; fetching for an AI assistant)");
/// Clients give a call about a minute.
const MAX_WAIT: Duration = Duration::from_secs(30);

const EXAMPLES: &str = r#"Add it to the settings of your MCP client:
  {"mcpServers": {"web": {"command": "scrapekit", "args": ["mcp"]}}}

Its tools are fetch and links. --purpose is ai-input by default, and only a host's table in --config can
give a header."#;

/// Let an AI assistant read the web: an MCP server on standard input and output
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("header", |it| it.hide(true)), mut_arg("no_private", |it| it.hide(true)))]
#[command(mut_arg("max_wait", |it| it.help("The longest that a call waits for its host [default: 30]")))]
pub(crate) struct Args {
    /// Let the model reach this machine and its private network
    #[arg(long, conflicts_with = "no_private")]
    allow_private_ips: bool,
    #[command(flatten)]
    rendering: Rendering,
    #[command(flatten)]
    pub(crate) settings: Settings,
    #[command(flatten)]
    sharing: Sharing,
}

pub(crate) fn run(
    Args { allow_private_ips, rendering, mut settings, sharing }: Args,
) -> Result<ExitCode, Failure> {
    if !settings.header.is_empty() {
        return Err(Failure::usage(
            "the model chooses the URLs, so --header would go to any site; give it to one in a file for \
             --config, under [host.\"example.com\"]",
        ));
    }
    settings.manners =
        settings.manners.or(Manners::of_a_service(USER_AGENT, MAX_WAIT, !allow_private_ips));
    if settings.purpose.is_empty() {
        settings.purpose.push(Purpose::AiInput);
    }
    warn_of_root(rendering.is_on());
    let progress = Progress::hidden();
    let mut builder = sharing.apply(settings.builder(&progress)?, &progress);
    // A model could ask for http only to have a key sent in the clear.
    if !allow_private_ips {
        builder = builder.forbid_plain_host_headers();
    }
    runtime::block_on(async {
        let fetcher = builder.build_async().map_err(Failure::usage)?;
        let browser = rendering.browser(&fetcher)?;
        let server = given(Server::new(fetcher).advice(advice), browser, Server::browser);
        if std::io::stdin().is_terminal() {
            say(
                "This is a server for an MCP client to start; see scrapekit mcp --help. Ctrl-C ends it.",
            );
        }
        tokio::select! {
            ended = server.serve(tokio::io::stdin(), tokio::io::stdout()) => {
                ended.map(|()| ExitCode::SUCCESS).map_err(Failure::fatal)
            }
            () = runtime::interruption() => Ok(ExitCode::from(INTERRUPTED)),
        }
    })
}

fn advice(cause: Cause) -> Option<&'static str> {
    match cause {
        Cause::PrivateAddress => Some("add --allow-private-ips"),
        Cause::Wait(_) => None,
        other => advice::for_cause(other),
    }
}
