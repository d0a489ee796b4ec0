//! Cases that freeze, limit or set variables for the fetcher. Each runs again as a child, which fetches.

use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{env, iter, thread};

use crate::server::{HELLO, Server};
use crate::{Build, job, settings, text};

const URL: &str = "SOCKETS_CHILD_URL";

fn child(url: &str) -> Child {
    Command::new("sh")
        .args(["-c", r#"ulimit -n 64 && exec "$@""#, "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env(URL, url)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn passes(child: Child) {
    let report = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

pub(crate) fn an_answer_that_came_during_a_freeze_is_read(build: Build) {
    const TIMEOUT: Duration = Duration::from_secs(2);
    const LENGTH: usize = 1 << 20;
    if let Ok(url) = env::var(URL) {
        let trusting = settings().root_certificates(url.split_once(' ').unwrap().1);
        let fetched =
            build(trusting.attempts(1).timeout(TIMEOUT))(job(url.split(' ').next().unwrap()));
        return assert!(text(&fetched).len() == LENGTH, "{:.200}", text(&fetched));
    }
    let answer =
        format!("HTTP/1.1 200 OK\r\nContent-Length: {LENGTH}\r\n\r\n{}", "x".repeat(LENGTH));
    // The freeze comes before the head, or within the body.
    let frozen = [(false, 0), (false, 100), (true, 0), (true, 100)].map(|(secure, early)| {
        let (asked, hear) = mpsc::channel();
        let (go, wait) = mpsc::channel();
        let (answer, wait) = (answer.clone(), Mutex::new(wait));
        let server = Server::start(secure, move |_, out| {
            out.write_all(&answer.as_bytes()[..early])?;
            out.flush()?;
            asked.send(()).unwrap();
            wait.lock().unwrap().recv().unwrap();
            out.write_all(&answer.as_bytes()[early..]).map(|()| true)
        });
        let child = child(&format!("{} {}", server.url("/"), crate::server::IDENTITY.cert.pem()));
        hear.recv_timeout(Duration::from_secs(60)).unwrap();
        signal(&child, "STOP");
        go.send(()).unwrap();
        child
    });
    thread::sleep(TIMEOUT + TIMEOUT / 10);
    frozen.iter().for_each(|child| signal(child, "CONT"));
    frozen.into_iter().for_each(passes);
}

pub(crate) fn few_descriptors_are_enough(build: Build) {
    let Ok(url) = env::var(URL) else {
        let server = Server::start(false, |_, out| {
            thread::sleep(Duration::from_millis(30));
            out.write_all(HELLO.as_bytes()).map(|()| true)
        });
        return passes(child(&server.url("/")));
    };
    let fetch = build(settings().attempts(1));
    let get = |host: usize| fetch(job(&url.replace("site", &format!("site{host}"))));
    let all_at_once = |hosts: std::ops::Range<usize>| {
        thread::scope(|scope| {
            for host in hosts {
                scope.spawn(move || assert_eq!(text(&get(host)), "hello"));
            }
        });
    };
    let take_the_rest = || iter::from_fn(|| File::open("/dev/null").ok()).collect::<Vec<_>>();

    all_at_once(0..100);
    let mut files = take_the_rest();
    assert!(files.len() >= 16, "only {} are left to the program", files.len());
    // Now the only descriptors to be had are those of the idle connections.
    all_at_once(100..150);

    drop(fetch);
    let fetch = build(settings().attempts(1));
    files.extend(take_the_rest());
    let fetched = format!("{:?}", fetch(job(&url)));
    assert!(fetched.contains("os error 24"), "{fetched}");
}

pub(crate) fn the_environment_names_roots_and_a_proxy(build: Build) {
    if let Ok(url) = env::var(URL) {
        let builder = polite_fetch::Fetcher::builder("mybot/1.0")
            .delay(Duration::ZERO)
            .resolver(|host| host.parse().map(|ip| vec![ip]).map_err(std::io::Error::other));
        return assert_eq!(text(&build(builder)(job(&url))), "hello");
    }
    let proxy = Server::saying(false, HELLO, true);
    let roots = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["--exact", thread::current().name().unwrap()])
        .env_clear()
        .env(URL, "https://site.test/")
        .env("SSL_CERT_FILE", roots.path())
        .env("https_proxy", format!(r"CORP\jo:p^w@127.0.0.1:{}", proxy.port))
        .stdout(Stdio::piped());
    let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(report.contains("SSL_CERT_FILE names"), "the file is empty: {report}");

    std::fs::write(&roots, crate::server::IDENTITY.cert.pem()).unwrap();
    passes(command.spawn().unwrap());
    assert!(proxy.heads()[0].contains("Basic Q09SUFxqbzpwXnc="));
}
