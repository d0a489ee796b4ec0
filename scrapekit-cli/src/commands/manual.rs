//! `completions` and `man`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;

use crate::args::Cli;
use crate::failure::Failure;
use crate::files;

pub(crate) fn completions(shell: clap_complete::Shell) -> Result<ExitCode, Failure> {
    // The generator panics over a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "scrapekit", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn man(dir: Option<&Path>) -> Result<ExitCode, Failure> {
    match dir {
        Some(dir) => {
            files::prepare(dir)?;
            std::fs::create_dir_all(dir).map_err(|cause| Failure::uncreatable(dir, cause))?;
            let mut cli = Cli::command().disable_help_subcommand(true);
            cli.build();
            for command in std::iter::once(&cli).chain(cli.get_subcommands()) {
                let (man, mut page) = (clap_mangen::Man::new(command.clone()), Vec::new());
                man.render(&mut page)?;
                files::write(&dir.join(man.get_filename()), &page)?;
            }
        }
        None => clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?,
    }
    Ok(ExitCode::SUCCESS)
}
