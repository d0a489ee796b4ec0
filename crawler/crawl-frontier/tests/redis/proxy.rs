//! A relay to a server that can lose one reply.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

pub(crate) struct Proxy {
    pub(crate) port: u16,
    word: Arc<Mutex<Option<&'static str>>>,
}

/// Copies until either side closes or `passes` says no, and then cuts both.
fn relay(from: &TcpStream, to: &TcpStream, passes: impl Fn(&[u8]) -> bool + Send + 'static) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = from.read(&mut buffer)
            && passes(&buffer[..size])
            && to.write_all(&buffer[..size]).is_ok()
        {}
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    });
}

impl Proxy {
    pub(crate) fn to(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), word: Arc::default() };
        let word = Arc::clone(&proxy.word);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { continue };
                let doomed = Arc::new(AtomicBool::new(false));
                let (wanted, doom, word) = (word.clone(), doomed.clone(), word.clone());
                relay(&client, &server, move |request| {
                    let text = String::from_utf8_lossy(request);
                    let has = |word| text.contains(&format!("\n{word}\r"));
                    doom.store(wanted.lock().unwrap().is_some_and(has), SeqCst);
                    true
                });
                // An error, such as NOSCRIPT, means that the script did not run.
                relay(&server, &client, move |reply| {
                    !doomed.load(SeqCst)
                        || reply[0] == b'-'
                        || word.lock().unwrap().take().is_none()
                });
            }
        });
        proxy
    }

    /// Runs `work`, and loses the reply to its first script that has `word` as an argument.
    #[track_caller]
    pub(crate) fn losing<T>(&self, word: &'static str, work: impl FnOnce() -> T) -> T {
        *self.word.lock().unwrap() = Some(word);
        let result = work();
        assert_eq!(*self.word.lock().unwrap(), None, "no reply was lost");
        result
    }
}
