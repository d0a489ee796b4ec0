//! `robots`.

use std::path::PathBuf;
use std::process::ExitCode;

use polite_fetch::{Permissions, Purposes};
use robots_rfc9309::{CleanParam, Preference, Record, Robots, Rules, Sitemap};
use serde_json::{Map, Value, json};
use url::Url;

use super::source::{self, Content};
use crate::failure::{Failure, success_if};
use crate::list::{self, Lines};
use crate::output::{Records, say};
use crate::settings::Settings;
use crate::sharing::Sharing;

const EXAMPLES: &str = "\
Examples:
  scrapekit robots https://example.com --path /admin --user-agent mybot
  scrapekit robots robots.txt --paths-from paths.txt

Exit status 0 means that every path is allowed.";

/// Say whether a robots.txt allows some paths, and which line decides
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A robots.txt file ("-" for standard input), or a URL of the site
    #[arg(value_name = "FILE_OR_URL")]
    source: String,
    /// A path or a URL to check; repeatable
    #[arg(long, value_name = "PATH_OR_URL", required_unless_present = "paths_from")]
    path: Vec<String>,
    /// A file with a path or a URL on each line ("-" for standard input)
    #[arg(long, value_name = "FILE")]
    paths_from: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) settings: Settings,
    #[command(flatten)]
    sharing: Sharing,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let given = args.path.iter().map(|path| target(path).map_err(Failure::Usage));
    let given = given.collect::<Result<Vec<_>, _>>()?;
    if args.source == "-" && args.paths_from.as_ref().is_some_and(|file| file == "-") {
        return Err(Failure::usage("standard input can hold robots.txt or the paths, not both"));
    }
    let lines = args.paths_from.as_deref().map(Lines::open).transpose()?;
    let (content, url) = source::load(&args.source, &args.settings, &args.sharing)?;
    let (file, error, cause): (&[u8], _, _) = match &content {
        Content::File(bytes) => (bytes, None, None),
        Content::Missing(_) => (&[], None, None),
        Content::Unreachable { error, cause } => (&[], Some(error), Some(cause.to_string())),
    };
    let robots = Robots::parse(file);
    let user_agent = args.settings.user_agent();
    let permissions = Permissions::new(&robots, user_agent);
    let mut record = describe(&robots, permissions.rules(), user_agent, url.as_ref());
    record["error"] = json!(error);
    record["cause"] = json!(cause);

    let purposes: Purposes = args.settings.purpose.iter().copied().collect();

    let mut out = Records::new();
    let mut all_allowed = true;
    let mut answer = |path: &str, target: &str| -> Result<bool, Failure> {
        let refusal = permissions.forbids(target, purposes);
        let allowed = error.is_none() && refusal.is_none();
        record["path"] = json!(path);
        record["allowed"] = json!(allowed);
        record["rule"] = match refusal {
            Some(refusal) => json!({"line": refusal.line(), "text": refusal.text()}),
            None => {
                let verdict = permissions.rules().verdict(target);
                json!(verdict.rule().map(|rule| json!({"line": rule.line(), "text": rule.text()})))
            }
        };
        out.record(&record)?;
        Ok(allowed)
    };
    for (path, target) in args.path.iter().zip(&given) {
        all_allowed &= answer(path, target)?;
    }
    for line in lines.into_iter().flatten() {
        let (number, line) =
            line.map_err(|e| Failure::Fatal(format!("cannot read the paths: {e}")))?;
        let path = line.trim();
        if path.is_empty() || path.starts_with('#') {
            continue;
        }
        match target(path) {
            Ok(target) => all_allowed &= answer(path, &target)?,
            Err(why) => {
                say(format_args!("line {number}: {why}"));
                all_allowed = false;
            }
        }
    }
    out.flush()?;
    if record["path"].is_null() {
        say("the list holds no path");
    }
    Ok(success_if(all_allowed))
}

/// What to match for a path or a URL as it was typed.
fn target(text: &str) -> Result<String, String> {
    match text.as_bytes() {
        [b'/', ..] => Ok(text.into()),
        [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..] | [b'\\', ..] => Err(format!(
            "\"{text}\" is a file-system path, not a site's; in Git Bash, set MSYS_NO_PATHCONV=1 or give a whole URL"
        )),
        _ if text.contains("://") => Ok(text.into()),
        // "example.com/a" is a URL, but "index.html" is a path.
        _ if text.contains('/') && list::url(text).is_ok() => Ok(format!("https://{text}")),
        _ => Ok(format!("/{text}")),
    }
}

/// The fields that are the same for every path. Rarer records appear only if the file has them.
fn describe(robots: &Robots<'_>, rules: &Rules, user_agent: &str, url: Option<&Url>) -> Value {
    let sitemap = |sitemap: Sitemap<'_>| -> String {
        let Some(Ok(mut resolved)) = url.map(|url| sitemap.resolve(url)) else {
            return sitemap.as_str().into();
        };
        let _ = (resolved.set_password(None), resolved.set_username(""));
        resolved.into()
    };
    let is_rule = |record: &Record<'_>| {
        matches!(record.key(), "Allow" | "Disallow") && record.group().is_some()
    };
    let mut record = json!({
        "path": null,
        "allowed": null,
        "rule": null,
        "crawl_delay": rules.crawl_delay().map(|delay| delay.as_secs_f64()),
        "sitemaps": robots.sitemaps().map(sitemap).collect::<Value>(),
        "groups": robots.agents(),
        "rules": robots.records().filter(is_rule).count(),
    });
    let preference = |preference: Preference| {
        let uses: Map<String, Value> =
            preference.uses().map(|(name, yes)| (name.into(), yes.into())).collect();
        json!({"path": preference.path(), "uses": uses})
    };
    let preferences = |all: Vec<Preference>| all.into_iter().map(preference).collect();
    let clean_param = |clean: CleanParam| json!({"params": clean.params(), "path": clean.path()});
    let rate = rules.request_rate().map(|rate| {
        let during = rate.during().map(|time| time.to_string());
        json!({"requests": rate.requests(), "seconds": rate.period().as_secs_f64(), "during": during})
    });
    let rarer = [
        ("request_rate", json!(rate)),
        ("visit_times", robots.visit_times(user_agent).iter().map(ToString::to_string).collect()),
        ("clean_params", robots.clean_params().map(clean_param).collect()),
        ("host", json!(robots.host())),
        ("content_signals", preferences(robots.content_signals(user_agent))),
        ("content_usage", preferences(robots.content_usage(user_agent))),
        ("licenses", json!(robots.licenses(user_agent))),
    ];
    let is_there = |value: &Value| !value.is_null() && *value != json!([]);
    for (name, value) in rarer.into_iter().filter(|(_, value)| is_there(value)) {
        record[name] = value;
    }
    record
}
