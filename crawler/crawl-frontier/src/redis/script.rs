//! Lua scripts, and calls to them.

use std::sync::LazyLock;

use redis::Cmd;
use sha1::{Digest, Sha1};

pub(super) struct Script {
    source: &'static str,
    digest: String,
}

impl Script {
    pub(super) fn new(source: &'static str) -> Self {
        let digest = Sha1::digest(source).iter().map(|byte| format!("{byte:02x}")).collect();
        Self { source, digest }
    }
}

/// A call to a script.
pub(super) struct Call {
    script: &'static Script,
    pub(super) command: Cmd,
}

impl Call {
    pub(super) fn new(script: &'static LazyLock<Script>, keys: &[String]) -> Self {
        let mut command = redis::cmd("EVALSHA");
        command.arg(&script.digest).arg(keys.len()).arg(keys);
        Self { script, command }
    }

    pub(super) fn arg(mut self, arg: impl redis::ToRedisArgs) -> Self {
        self.command.arg(arg);
        self
    }

    /// The same call with the script's text, which loads it on whichever node has the keys.
    pub(super) fn with_source(&self) -> Cmd {
        let mut command = redis::cmd("EVAL");
        command.arg(self.script.source);
        for arg in self.command.args_iter().skip(2) {
            if let redis::Arg::Simple(bytes) = arg {
                command.arg(bytes);
            }
        }
        command
    }
}
