//! `--config`: settings in a file. Its keys become flags, and are parsed with those that were typed.

mod file;
mod hosts;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, ValueHint};

use crate::args::{Cli, Command};
use crate::failure::Failure;
use crate::suggestion::parse_or_exit;
use file::{File, Setting};
pub(crate) use hosts::Hosts;

/// The flags that stand for no setting.
const NO_KEYS: [&str; 3] = ["config", "help", "version"];

/// The flags that came from the file. One that has no use for what was asked is no mistake there.
#[derive(Debug, Default)]
pub(crate) struct FromFile(BTreeSet<String>);

impl FromFile {
    pub(crate) fn has(&self, flag: &str) -> bool {
        self.0.contains(flag.trim_start_matches('-'))
    }
}

/// Parses the command line, with the file that it names.
pub(crate) fn parse() -> Result<(Command, FromFile), Failure> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let mut from_file = FromFile::default();
    // The file may have a flag that is required.
    let mut cli = Cli::command().ignore_errors(true);
    let typed = cli.try_get_matches_from_mut(&words).unwrap_or_default();
    let (Some(path), Some((name, typed))) =
        (typed.try_get_one::<PathBuf>("config").ok().flatten(), typed.subcommand())
    else {
        return Ok((parse_or_exit(words).command, from_file));
    };
    let file = File::read(path)?;
    let (mut flags, mut hosts) = (Vec::new(), Hosts::default());
    let all =
        cli.get_subcommands().flat_map(clap::Command::get_arguments).filter_map(Arg::get_long);
    let known: Vec<_> = all.filter(|key| !NO_KEYS.contains(key)).chain(["host"]).collect();
    let command = cli.find_subcommand(name).unwrap_or(&cli);
    for setting in file.settings(&known)? {
        let arg = command.get_arguments().find(|arg| arg.get_long() == Some(&setting.key));
        if setting.key == "host" {
            hosts = Hosts::read(&setting)?;
        } else if let Some(arg) = arg.filter(|arg| !is_overruled(arg, command, typed)) {
            flags.extend(as_flags(&setting, arg, path)?);
            from_file.0.insert(setting.key);
        }
    }
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, flags);
    let mut command = parse_or_exit(words).command;
    if let Some(settings) = command.settings() {
        settings.hosts = hosts;
    }
    Ok((command, from_file))
}

/// Whether this flag was typed, or one that does not go with it.
fn is_overruled(arg: &Arg, command: &clap::Command, typed: &ArgMatches) -> bool {
    let excludes = |one, other| command.get_arg_conflicts_with(one).contains(&other);
    let is_typed = |it: &&Arg| {
        typed.ids().any(|id| {
            id == it.get_id() && typed.value_source(id.as_str()) == Some(ValueSource::CommandLine)
        })
    };
    command
        .get_arguments()
        .filter(is_typed)
        .any(|it| it == arg || excludes(it, arg) || excludes(arg, it))
}

/// A relative path starts from the folder of the file, so that a job runs from anywhere.
fn as_flags(setting: &Setting<'_>, arg: &Arg, file: &Path) -> Result<Vec<OsString>, Failure> {
    let name = format!("--{}", setting.key);
    let may_lack_value = arg.get_num_args().is_some_and(|values| values.min_values() == 0);
    let values = match arg.get_action() {
        action
            if matches!(action, ArgAction::SetTrue)
                || may_lack_value && setting.switch().is_ok() =>
        {
            return Ok(setting.switch()?.then(|| name.into()).into_iter().collect());
        }
        ArgAction::Append => setting.list()?,
        _ => vec![setting.text()?],
    };
    let alone = Arg::new("value").allow_hyphen_values(true).num_args(1..);
    let alone = alone
        .value_parser(arg.get_value_parser().clone())
        .value_delimiter(arg.get_value_delimiter());
    let mut parser = clap::Command::new("").no_binary_name(true).arg(alone);
    let flag = |value: String| {
        parser.try_get_matches_from_mut(["--", &value]).map_err(|error| {
            let choices: Vec<_> =
                arg.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
            let otherwise = || {
                if choices.is_empty() {
                    "it is empty".into()
                } else {
                    format!("choose from {}", choices.join(", "))
                }
            };
            setting.invalid(
                &value,
                std::error::Error::source(&error).map_or_else(otherwise, ToString::to_string),
            )
        })?;
        let is_path = arg.get_value_hint() == ValueHint::AnyPath && !value.starts_with('-');
        let mut flag = OsString::from(format!("{name}="));
        flag.push(
            file.parent()
                .filter(|_| is_path)
                .map_or_else(|| value.clone().into(), |dir| dir.join(&value)),
        );
        Ok(flag)
    };
    values.into_iter().map(flag).collect()
}
