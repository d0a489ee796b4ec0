//! A running browser, and the pipe over which it speaks the DevTools protocol.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Program, Reply};

/// The browser takes its pipes as descriptors 3 and 4, and ends when they close. So it goes, and then
/// its profile, even if we are killed. The limit on data, in KiB, holds for each of its processes.
const LAUNCHER: &str = r#"ulimit -d 2097152 2>/dev/null
"$@" 3<&0 4>&1 </dev/null >/dev/null
rm -rf -- "$0""#;

const FLAGS: [&str; 22] = [
    "--headless",
    "--remote-debugging-pipe",
    // What escapes interception, such as a WebSocket, goes to a proxy whose name has no address.
    "--proxy-server=nowhere.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    // Frames share the page's clock only if they share its process. Only the last list of features counts.
    "--disable-site-isolation-trials",
    "--disable-features=IsolateSandboxedIframes,BackForwardCache,RenderDocument,ProactivelySwapBrowsingInstance,\
     SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,LocalNetworkAccessChecks,HttpsUpgrades,\
     MediaRouter,Translate,OptimizationHints,PaintHolding,Prerender2,WebRtcHideLocalIpsWithMdns",
    "--js-flags=--max-old-space-size=512",
    "--no-startup-window",
    "--no-first-run",
    "--disable-gpu",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-breakpad",
    "--disable-dev-shm-usage",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
];

/// A longer message is passed over.
const MAX_MESSAGE: u64 = 128 << 20;

/// A reply or an event. What it does not know is ignored, so that later browsers work too.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Message {
    pub(crate) id: Option<u64>,
    pub(crate) session_id: String,
    pub(crate) method: String,
    pub(crate) params: Value,
    /// Null after an error.
    pub(crate) result: Value,
}

pub(crate) enum Input {
    Message(Message),
    /// The caller's reply to the request with this id.
    Reply(String, Reply),
    /// The browser has gone.
    Closed,
}

pub(crate) struct Process {
    child: Child,
    profile: TempDir,
    /// Its standard error, which has no name, and so outlasts the profile.
    log: File,
    output: Sender<Vec<u8>>,
    inputs: Receiver<Input>,
    pub(crate) to_inputs: Sender<Input>,
    last_id: u64,
}

impl Process {
    pub(crate) fn start(program: &Program, user_agent: &str) -> io::Result<Self> {
        let profile = TempDir::with_prefix("render-")?;
        let log = tempfile::tempfile()?;
        let mut command = command(program, user_agent, profile.path())?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?);
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (output, to_write) = mpsc::channel::<Vec<u8>>();
        let (to_inputs, inputs) = mpsc::channel();
        let process = Self { child, profile, log, output, inputs, to_inputs, last_id: 0 };
        let (mut writer, reader) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let to_inputs = process.to_inputs.clone();
        // A browser that hangs must not hold up its caller.
        thread::Builder::new()
            .spawn(move || to_write.iter().try_for_each(|bytes| writer.write_all(&bytes)))?;
        thread::Builder::new().spawn(move || read(reader, &to_inputs))?;
        Ok(process)
    }

    /// Sends a command to a session, or to the browser if that is empty. Returns the id of its reply.
    pub(crate) fn send(&mut self, session: &str, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method});
        message["params"] = params;
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        // The reader reports a pipe that has closed.
        let _ = self.output.send(format!("{message}\0").into());
        self.last_id
    }

    pub(crate) fn receive(&self, patience: Duration) -> Option<Input> {
        self.inputs.recv_timeout(patience).ok()
    }

    /// The end of what it has written to standard error.
    pub(crate) fn last_words(&mut self) -> String {
        let mut log = Vec::new();
        let _ = self.log.rewind().and_then(|()| self.log.read_to_end(&mut log));
        let log = String::from_utf8_lossy(&log[log.len().saturating_sub(1000)..]);
        let words = log.split_whitespace().collect::<Vec<_>>().join(" ");
        if words.is_empty() { "it does not answer".into() } else { words }
    }
}

#[cfg(unix)]
fn command(program: &Program, user_agent: &str, folder: &Path) -> io::Result<Command> {
    use std::os::unix::process::CommandExt;

    let mut data_dir = std::ffi::OsString::from("--user-data-dir=");
    data_dir.push(folder.join("data"));
    let mut command = Command::new("/bin/sh");
    command.args(["-c", LAUNCHER]).args([folder, program.path()]).args(FLAGS).arg(data_dir);
    command.arg(format!("--user-agent={user_agent}"));
    command.args((!Program::has_sandbox()).then_some("--no-sandbox"));
    command.envs(["TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name, folder)));
    // Ctrl-C is for us to act on, and the whole group can be killed.
    command.process_group(0);
    Ok(command)
}

#[cfg(not(unix))]
fn command(_: &Program, _: &str, _: &Path) -> io::Result<Command> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "rendering needs Linux or macOS"))
}

fn read(pipe: impl Read, inputs: &Sender<Input>) {
    let mut pipe = BufReader::with_capacity(64 << 10, pipe);
    loop {
        let mut bytes = Vec::new();
        if !matches!(pipe.by_ref().take(MAX_MESSAGE).read_until(0, &mut bytes), Ok(1..)) {
            break;
        }
        bytes.pop();
        if let Ok(message) = serde_json::from_slice(&bytes) {
            let _ = inputs.send(Input::Message(message));
        }
    }
    let _ = inputs.send(Input::Closed);
}

impl Drop for Process {
    fn drop(&mut self) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        let _ = self.child.wait();
        // A process that is dying may still add a file.
        for _ in 0..20 {
            if std::fs::remove_dir_all(self.profile.path()).is_ok() || !self.profile.path().exists()
            {
                break;
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
}
