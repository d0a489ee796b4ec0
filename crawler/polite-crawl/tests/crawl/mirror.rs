//! Bodies as files.

use polite_crawl::Mirror;

use crate::*;

fn write(world: &World, out: &Path, page: &str) -> Result<PathBuf> {
    let reader = world.reader();
    Mirror::new(&reader, out)?
        .write(&url(page), |file| reader.write_body(&url(page), file).map(drop))
}

#[tokio::test]
async fn a_file_gives_way_to_a_folder_when_the_crawl_grows() {
    let world = World::new(&[("/", "/a"), ("/a", "/a/b"), ("/a/b", "/")]);
    let out = TempDir::new().unwrap();
    run(world.crawl().max_pages(2)).await;
    assert!(write(&world, out.path(), "/a").unwrap().ends_with("a.test/a"));

    run(world.crawl()).await;
    let export = || ["/a", "/a/b"].map(|page| write(&world, out.path(), page).unwrap());
    let [a, b] = export();
    assert!(b.ends_with("a.test/a/b"));
    export();
    assert_eq!(files(out.path()), [(b, anchors("/").into()), (a, anchors("/a/b").into())]);
}

#[tokio::test]
#[cfg(unix)]
async fn nothing_is_written_through_a_link() {
    let world = World::new(&[("/", "/a/b"), ("/a/b", "/")]);
    run(world.crawl()).await;
    let [out, outside] = [(); 2].map(|()| TempDir::new().unwrap());
    let kept = outside.path().join("kept");
    fs::write(&kept, "kept").unwrap();
    fs::create_dir(out.path().join("a.test")).unwrap();
    std::os::unix::fs::symlink(outside.path(), out.path().join("a.test/a")).unwrap();
    std::os::unix::fs::symlink(&kept, out.path().join("a.test/index.html")).unwrap();

    assert!(!write(&world, out.path(), "/").unwrap().is_symlink());
    assert!(write(&world, out.path(), "/a/b").unwrap_err().to_string().contains("symbolic link"));
    assert_eq!(files(outside.path()), [(kept, b"kept".into())]);
}
