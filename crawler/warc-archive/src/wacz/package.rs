//! The ZIP file, and the manifest that lists its files with their hashes.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::time::SystemTime;

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub(super) const WARC_NAME: &str = "data.warc.gz";
/// Half of what plain ZIP can hold, since compression can make a file larger.
const ZIP64_SIZE: u64 = 1 << 31;

pub(super) fn hash(bytes: &[u8]) -> String {
    spell(&Sha256::digest(bytes))
}

fn spell(digest: &[u8]) -> String {
    format!("sha256:{}", HEXLOWER.encode(digest))
}

struct Resource {
    path: String,
    hasher: Sha256,
    bytes: u64,
}

/// What is written to it goes to the file that was started last.
pub(crate) struct Package<W: Write + Seek> {
    zip: ZipWriter<W>,
    resources: Vec<Resource>,
}

impl<W: Write + Seek> Package<W> {
    pub(crate) fn new(output: W) -> Self {
        Self { zip: ZipWriter::new(output), resources: Vec::new() }
    }

    pub(super) fn start(&mut self, path: &str, max_size: u64) -> io::Result<()> {
        // A replay reads ranges of the gzip files, which it could not if they were deflated again.
        let method = match path.ends_with(".gz") {
            true => CompressionMethod::Stored,
            false => CompressionMethod::Deflated,
        };
        let options = SimpleFileOptions::default().compression_method(method);
        self.zip.start_file(path, options.large_file(max_size >= ZIP64_SIZE))?;
        self.resources.push(Resource { path: path.into(), hasher: Sha256::new(), bytes: 0 });
        Ok(())
    }

    pub(crate) fn add(&mut self, path: &str, mut file: File) -> io::Result<()> {
        self.start(path, file.metadata()?.len())?;
        file.rewind()?;
        io::copy(&mut file, self).map(drop)
    }

    /// `main_page` is the entry of the page list at which a replay starts.
    pub(crate) fn finish(mut self, main_page: Option<&Value>) -> io::Result<()> {
        let resources = self.resources.into_iter().map(|resource| {
            json!({
                "name": resource.path.rsplit('/').next(),
                "path": resource.path,
                // Without it, a validator takes the page list for a table.
                "type": "file",
                "hash": spell(&resource.hasher.finalize()),
                "bytes": resource.bytes,
            })
        });
        let mut manifest = json!({
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "software": concat!("scrapekit ", env!("CARGO_PKG_VERSION")),
            "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            "resources": resources.collect::<Vec<_>>(),
        });
        if let Some(page) = main_page {
            manifest["title"] = page.get("title").unwrap_or(&page["url"]).clone();
            manifest["mainPageUrl"] = page["url"].clone();
            manifest["mainPageDate"] = page["ts"].clone();
        }
        let manifest = format!("{manifest:#}\n");
        let digest = json!({"path": "datapackage.json", "hash": hash(manifest.as_bytes())});
        let digest = format!("{digest:#}\n");
        for (path, text) in [("datapackage.json", manifest), ("datapackage-digest.json", digest)] {
            self.zip.start_file(path, SimpleFileOptions::default())?;
            self.zip.write_all(text.as_bytes())?;
        }
        self.zip.finish()?.flush()
    }
}

impl<W: Write + Seek> Write for Package<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.zip.write_all(bytes)?;
        if let Some(resource) = self.resources.last_mut() {
            resource.hasher.update(bytes);
            resource.bytes += bytes.len() as u64;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.zip.flush()
    }
}
