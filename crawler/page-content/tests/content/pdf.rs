//! PDFs give their text, or say why not.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use page_content::{Content, Error, Part};

const FONT: &str =
    "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>";

fn stream(dictionary: &str, data: &[u8]) -> Vec<u8> {
    [format!("<<{dictionary}/Length {}>>\nstream\n", data.len()).as_bytes(), data, b"\nendstream"]
        .concat()
}

fn deflated(data: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

/// One page, whose content is object 4. The others follow from 5 on.
fn pdf(objects: &[Vec<u8>], trailer: &str) -> Vec<u8> {
    let page = format!(
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<<{FONT}/XObject<</X 5 0 R>>>>>>"
    );
    let first = ["<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R]/Count 1>>", &page]
        .map(Vec::from);
    let (mut file, size) = (b"%PDF-1.4\n".to_vec(), objects.len() + 4);
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(first.iter().chain(objects)) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    let end = format!(
        "{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{}\n%%EOF\n",
        file.len()
    );
    [file, end.into()].concat()
}

fn read(file: &[u8]) -> Result<Content, Error> {
    Content::read(
        file,
        Some("application/octet-stream"),
        &"http://a.test".parse().unwrap(),
        Part::Main,
    )
}

const LINES: &[u8] = b"BT /F 12 Tf 72 720 Td [(Caf\xE9)-300(*a*)] TJ 0 -14 Td (2) Tj 4 Ts (3) Tj 0 Ts 0 -40 Td (# b) Tj ET";

#[test]
fn words_lines_and_paragraphs() {
    let hex: String = deflated(LINES).iter().map(|byte| format!("{byte:02x}")).collect();
    for content in
        [stream("", LINES), stream("/Filter[/ASCIIHexDecode/FlateDecode]", hex.as_bytes())]
    {
        let file = pdf(&[content, b"<</Title<FEFF0054>/Author(A)>>".into()], "/Info 5 0 R");
        let content = read(&file).unwrap();
        assert_eq!(content.markdown(), "Café \\*a\\*  \n2 3\n\n\\# b\n");
        assert_eq!(
            [&content.metadata().title, &content.metadata().author],
            [&Some("T".into()), &Some("A".into())]
        );
        assert_eq!(page_content::text(&file, None).unwrap(), "Café *a*\n2 3\n# b\n");
    }
}

#[test]
fn a_bad_file_names_its_cause() {
    let whole = pdf(&[stream("", LINES)], "");
    let key = "0".repeat(64);
    let encryption = format!("<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>");
    let bomb = deflated(&deflated(&vec![b' '; 65 << 20]));
    let form = |next: u32| {
        let dictionary =
            format!("/Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X {next} 0 R>>>>");
        stream(&dictionary, "/X Do ".repeat(10).as_bytes())
    };
    let forms: Vec<_> = [stream("", b"/X Do")].into_iter().chain((6..16).map(form)).collect();
    for (file, wanted) in [
        (whole[..whole.len() / 2].to_vec(), Error::Damaged),
        (pdf(&[stream("/Filter/FlateDecode", &deflated(LINES)[..30])], ""), Error::Damaged),
        (pdf(&[], ""), Error::Damaged),
        (
            pdf(&[stream("", LINES), encryption.into()], "/Encrypt 5 0 R/ID[<00><00>]"),
            Error::Encrypted,
        ),
        (pdf(&[stream("", b"0 0 9 9 re f")], ""), Error::NoText),
        (pdf(&[stream("/Filter[/FlateDecode/FlateDecode]", &bomb)], ""), Error::TooComplex),
        (pdf(&forms, ""), Error::TooComplex),
    ] {
        assert_eq!(read(&file).err(), Some(wanted));
    }
}
