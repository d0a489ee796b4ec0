//! Prints what a bot publishes, and the headers of one of its requests.

use std::time::{Duration, SystemTime};

use scrapekit_signing::{KeySet, Signer, SigningKey};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let key = SigningKey::from_pem(SigningKey::generate_pem()?)?;
    print!("{}: {}", KeySet::PATH, KeySet::new([key.clone()]).body());

    let mut headers = http::HeaderMap::new();
    let signer = Signer::new(key, "https://bot.example")?;
    let url = "https://example.com/".parse()?;
    signer.sign(&url, &mut headers, SystemTime::now(), Duration::from_secs(30));
    for (name, value) in &headers {
        println!("{name}: {}", value.to_str()?);
    }
    Ok(())
}
