//! The pace that the commands of one user share.

use std::path::PathBuf;

use polite_fetch::Builder;
use polite_local::LocalPacing;

use crate::progress::Progress;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Fetching")]
pub(crate) struct Sharing {
    /// Where your commands share each host's pace [default: $XDG_STATE_HOME/scrapekit]
    #[arg(long, value_name = "DIR")]
    pace_dir: Option<PathBuf>,
}

impl Sharing {
    pub(crate) fn apply(&self, builder: Builder, progress: &Progress) -> Builder {
        let store = self.pace_dir.as_ref().map_or_else(LocalPacing::new, LocalPacing::in_dir);
        let progress = progress.clone();
        builder.host_store(store.on_failure(move |cause| {
            progress.say(format_args!(
                "warning: this command keeps its own pace, and not that of your others: {cause}; see --pace-dir"
            ));
        }))
    }
}
