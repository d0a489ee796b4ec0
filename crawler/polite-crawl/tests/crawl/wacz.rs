//! A crawl as one WACZ file.

use std::io::{Read, Write, read_to_string};

use flate2::read::MultiGzDecoder;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::*;

struct Packed {
    warc: String,
    /// The key, the type and the status of each line.
    index: Vec<String>,
    pages: Vec<Value>,
}

/// Also checks the hashes, and that each line of the index leads to its record.
fn pack(reader: &Reader, wanted: impl Fn(&str) -> bool) -> Packed {
    let out = TempDir::new().unwrap();
    let path = out.path().join("a.wacz");
    let count = reader.write_wacz(&path, wanted).unwrap();
    let mut zip = zip::ZipArchive::new(fs::File::open(path).unwrap()).unwrap();
    let method = zip.by_name("archive/data.warc.gz").unwrap().compression();
    assert_eq!(method, zip::CompressionMethod::Stored);
    let mut read = |name: &str| {
        let mut bytes = Vec::new();
        zip.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        bytes
    };
    let json = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();
    let mut listed = json(&read("datapackage.json"))["resources"].as_array().unwrap().clone();
    listed.push(json(&read("datapackage-digest.json")));
    for file in listed {
        let digest = Sha256::digest(read(file["path"].as_str().unwrap()));
        assert_eq!(file["hash"], format!("sha256:{}", data_encoding::HEXLOWER.encode(&digest)));
    }
    let warc = read("archive/data.warc.gz");
    let unpack = |bytes| read_to_string(MultiGzDecoder::new(bytes)).unwrap();
    let lines = String::from_utf8(read("indexes/index.cdx")).unwrap();
    assert!(lines.lines().is_sorted());
    let index = lines.lines().map(|line| {
        let parts: Vec<_> = line.splitn(3, ' ').collect();
        let fields = json(parts[2].as_bytes());
        let field = |name: &str| fields[name].as_str().unwrap_or("-");
        let [offset, length] = ["offset", "length"].map(|n| field(n).parse::<usize>().unwrap());
        let record = unpack(&warc[offset..][..length]);
        assert!(record.contains(field("url")) && record.contains(field("digest")));
        format!("{} {} {}", parts[0], field("mime"), field("status"))
    });
    let mut index: Vec<_> = index.collect();
    index.sort();
    let pages = String::from_utf8(read("pages/pages.jsonl")).unwrap();
    let pages: Vec<_> = pages.lines().skip(1).map(|line| json(line.as_bytes())).collect();
    assert_eq!(pages.len() as u64, count);
    Packed { warc: unpack(&warc), index, pages }
}

#[tokio::test]
async fn redirects_and_revisits_are_indexed_and_only_pages_are_listed() {
    let world = World::new(&[("/", "/old")]);
    world.on("/old", Reply::status(301).header("location", "/New/"));
    world.on("/New/", html("<title>New</title>").header("etag", "\"1\""));
    run(world.crawl()).await;
    world.on("/New/", Reply::status(304));
    run(world.resume().refresh(true)).await;

    let packed = pack(&world.reader(), |_| true);
    assert!(world.warc().contains("robots.txt") && !packed.warc.contains("robots.txt"));
    let expected = [
        "test,a)/ text/html 200",
        "test,a)/ warc/revisit 200",
        "test,a)/new text/html 200",
        "test,a)/new warc/revisit -",
        "test,a)/old unk 301",
        "test,a)/old warc/revisit 301",
    ];
    assert_eq!(packed.index, expected);
    let titles: Vec<_> = packed.pages.iter().map(|page| page["title"].as_str()).collect();
    assert_eq!(titles, [None, Some("New")]);
}

#[tokio::test]
async fn folders_are_joined_without_what_is_unwanted_or_uncommitted() {
    let worlds = [World::new(&[("/", "/secret"), ("/secret", "/")]), World::new(&[("/b", "")])];
    worlds[0].on("/secret", html("classified"));
    run(worlds[0].crawl()).await;
    run(worlds[1].resume().seed(url("/b"))).await;
    let archive = worlds[0].dir.path().join("archive/00001.warc.gz");
    fs::File::options().append(true).open(archive).unwrap().write_all(b"half a record").unwrap();

    let reader = Reader::open(worlds.iter().map(|world| world.dir.path())).unwrap();
    let packed = pack(&reader, |url| !url.contains("secret"));
    assert_eq!(packed.index, ["test,a)/ text/html 200", "test,a)/b text/html 200"]);
    assert_eq!(packed.pages.len(), 2);
    assert!(!packed.warc.contains("classified") && !packed.warc.contains("a.test/secret"));
}

#[tokio::test]
async fn a_failure_leaves_the_output_as_it_was() {
    let out = TempDir::new().unwrap();
    let path = out.path().join("a.wacz");
    fs::write(&path, "old").unwrap();
    let error = |world: &World, wanted| world.reader().write_wacz(&path, |_| wanted).unwrap_err();

    let world = World::new(&[("/", "")]);
    run(world.crawl().archive(false)).await;
    assert!(error(&world, true).to_string().contains("archive"));

    let world = World::new(&[("/", "")]);
    run(world.crawl()).await;
    assert!(error(&world, false).to_string().contains("selected"));
    let archive = world.dir.path().join("archive/00001.warc.gz");
    let bytes = fs::read(&archive).unwrap();
    fs::write(&archive, &bytes[..bytes.len() - 20]).unwrap();
    assert!(error(&world, true).to_string().contains("00001.warc.gz cannot be read"));
    assert_eq!(files(out.path()), [(path.clone(), b"old".into())]);
}
