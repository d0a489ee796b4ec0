//! Where a check's findings go, as it makes them.

use std::{fmt, io};

use super::report::{CheckReport, Judgement, LinkFinding, Verdict};
use crate::page::Reference;
use crate::{Error, Result};

#[derive(Default)]
pub(super) enum Recipient {
    #[default]
    Report,
    User(Box<dyn FnMut(LinkFinding) -> io::Result<()> + Send>),
    /// The links are followed only to see what is still to be asked for.
    Nobody,
}

impl fmt::Debug for Recipient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recipient").finish_non_exhaustive()
    }
}

pub(super) struct Findings {
    recipient: Recipient,
    pub(super) report: CheckReport,
    pub(super) has_unverified_seed: bool,
}

impl Findings {
    pub(super) fn new(recipient: Recipient) -> Self {
        Self { recipient, report: CheckReport::default(), has_unverified_seed: false }
    }

    /// `from` is `None` for a seed.
    pub(super) fn add(
        &mut self,
        fault: Judgement,
        from: Option<&str>,
        link: &Reference,
    ) -> Result<()> {
        self.has_unverified_seed |= from.is_none() && fault.verdict == Verdict::Unverified;
        match &mut self.recipient {
            Recipient::Report => self.report.findings.push(fault.at(from, link)),
            Recipient::User(take) => take(fault.at(from, link)).map_err(Error::Output)?,
            Recipient::Nobody => {}
        }
        Ok(())
    }
}
