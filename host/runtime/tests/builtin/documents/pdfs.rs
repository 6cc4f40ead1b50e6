use super::{assert_refused, pieces, read};
use crate::samples::{PageSample, SCAN, deflated_spaces, pdf, pdf_of, shown, zlib};

fn page_text(content: &str) -> String {
    let text = read(&pdf_of(&[PageSample::new(content)], ""), &[]).text;
    text.strip_prefix("--- page 1 ---\n").unwrap().to_owned()
}

fn compressed(content: Vec<u8>) -> PageSample {
    PageSample { content, is_compressed: true, ..PageSample::default() }
}

fn exploding_page() -> PageSample {
    compressed([b"\x78\x9C", &deflated_spaces(1000)[..]].concat())
}

#[test]
fn pages_are_chosen_by_number() {
    let file = pdf(&["a", "b", "c", "d"]);
    let reply = read(&file, &["--part=1,3-"]);
    assert_eq!(reply.text, "--- page 1 ---\na\n--- page 3 ---\nc\n--- page 4 ---\nd\n");
    assert_eq!(reply.notes, ["it has 4 pages"]);
    assert_eq!(read(&file, &["--part=4-9"]).text, "--- page 4 ---\nd\n");
    assert_eq!(read(&file, &["--part=0"]).text, read(&file, &[]).text);
    assert_refused(&file, &["--part=5"], "there is no page 5");
    assert_refused(&file, &["--part=3-1"], "is not like 3, 2-5 or 2-; it has 4 pages");
}

#[test]
fn pages_that_are_not_chosen_are_not_parsed() {
    let file = pdf_of(&[exploding_page(), PageSample::new(shown(72, 700, "fine"))], "");
    assert_eq!(read(&file, &["--part=2"]).text, "--- page 2 ---\nfine\n");
    assert_refused(&file, &[], "a page unpacks to more than the limit of 64 MB");
}

#[test]
fn pieces_of_any_size_add_up_to_the_whole() {
    let file = pdf(&["one", "two two", "", "four four four four", "five"]);
    let whole = read(&file, &[]).text;
    for size in (0..whole.len() + 7).step_by(7) {
        let pieces = pieces(&file, size);
        assert_eq!(pieces.iter().map(|piece| &*piece.text).collect::<String>(), whole);
        assert!(
            pieces.iter().all(|it| it.text.len() <= size || it.text.matches("page").count() == 1)
        );
    }
}

#[test]
fn gaps_become_spaces_and_kerning_does_not() {
    assert_eq!(
        page_text("BT /F 10 Tf 72 700 Td [(W) 80 (ord) -300 (t) -20 (wo)] TJ ET"),
        "Word two\n"
    );
    assert_eq!(page_text("BT /F 10 Tf 2 Tc 72 700 Td (WIDE TITLE) Tj ET"), "WIDE TITLE\n");
}

#[test]
fn a_raised_number_stays_apart_from_its_base() {
    let content =
        "BT /F 10 Tf 72 700 Td (5.97x10) Tj /F 7 Tf 4 Ts (24) Tj /F 10 Tf 0 Ts ( kg) Tj ET";
    assert_eq!(page_text(content), "5.97x10^24 kg\n");
}

#[test]
fn ligatures_accents_and_broken_words_are_read_as_typed() {
    assert_eq!(
        page_text(r"BT /F 10 Tf 72 700 Td [(\256x M) -111 (\310) 444 (uller)] TJ ET"),
        "fix Müller\n"
    );
    let broken =
        shown(72, 700, "This line is long enough to be hyphen-") + &shown(72, 688, "ated here.");
    assert_eq!(page_text(&broken), "This line is long enough to be hyphenated\nhere.\n");
}

#[test]
fn a_value_stays_in_its_row_and_column_however_the_table_was_drawn() {
    let by_column = [
        (72, 700, "Item"),
        (72, 688, "Rent"),
        (72, 676, "Wages"),
        (200, 700, "Out"),
        (200, 688, "900"),
        (300, 700, "In"),
        (300, 676, "2500"),
    ];
    let text = page_text(&by_column.map(|(x, y, text)| shown(x, y, text)).concat());
    let [heading, rent, wages] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
    assert!(rent.starts_with("Rent") && wages.starts_with("Wages"), "{text}");
    assert_eq!(rent.find("900").unwrap(), heading.find("Out").unwrap());
    assert_eq!(wages.find("2500").unwrap(), heading.find("In").unwrap());
}

#[test]
fn columns_of_running_text_are_read_one_after_the_other() {
    let line = |n| format!("This is line {n} of the running text here");
    let content: String =
        (0..6).map(|n| shown(72 + n / 3 * 250, 700 - n % 3 * 12, &line(n))).collect();
    let text = page_text(&content);
    assert!(text.lines().filter(|line| !line.is_empty()).eq((0..6).map(line)), "{text}");
}

#[test]
fn comments_and_form_fields_are_read() {
    let entries = "/Annots [<< /Subtype /Text /T (Legal) /Contents (Too vague) >> \
                   << /Subtype /Widget /T (Total) /V <FEFF20AC0035> >>]";
    let file = pdf_of(&[PageSample { entries, ..PageSample::new(shown(72, 700, "Terms")) }], "");
    let expected = "--- page 1 ---\nTerms\n[comment by Legal] Too vague\n[field Total] €5\n";
    assert_eq!(read(&file, &[]).text, expected);
}

#[test]
fn a_scanned_page_is_a_picture_and_a_blank_one_is_not() {
    let stamped = shown(72, 20, "Received") + SCAN;
    let pages = [&shown(72, 700, "text"), SCAN, "", &stamped].map(PageSample::new);
    let file = pdf_of(&pages, "");
    let reply = read(&file, &[]);
    assert_eq!(reply.pictures.len(), 2);
    assert_eq!(super::pictures::png_size(&reply.pictures[0].bytes()), (1211, 1568));
    reply.assert_note("page 2: no text, as in a scan; shown as a picture");
    reply.assert_note("page 4: mostly a picture");

    let searched = read(&file, &["--pictures=none"]);
    assert!(searched.pictures.is_empty());
    searched.assert_note("page 2: no text, as in a scan");
    assert_eq!(read(&file, &["--pictures=all", "--part=1"]).pictures.len(), 1);
}

#[test]
fn a_long_scan_comes_four_pages_at_a_time() {
    let file = pdf_of(&vec![PageSample::new(SCAN); 6], "");
    let counts: Vec<_> = pieces(&file, 100_000).iter().map(|piece| piece.pictures.len()).collect();
    assert_eq!(counts, [4, 2]);
    read(&file, &[]).assert_note("pages 5-6: no text, as in a scan; read such a page alone");
}

#[test]
fn a_damaged_pdf_is_refused_and_a_damaged_page_is_named() {
    let file = pdf(&["a", "b"]);
    assert_refused(&file[..file.len() * 2 / 3], &[], "the PDF is damaged (it is cut short)");
    assert_refused(b"%PDF-1.4\n1 0 obj\nnonsense\n%%EOF\n", &[], "the PDF is damaged");

    let whole = zlib(shown(72, 700, "text").as_bytes());
    let file = pdf_of(&[compressed(whole[..2].to_vec()), compressed(whole)], "");
    assert_eq!(read(&file, &[]).notes, ["page 1: damaged, so text may be missing"]);
    assert_refused(&file, &["--part=1"], "the PDF is damaged");
}

#[test]
fn a_pdf_with_a_password_is_refused() {
    let hash = "AB".repeat(32);
    let trailer = format!(
        "/ID [<01> <01>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{hash}> /U <{hash}> >>"
    );
    assert_refused(&pdf_of(&[PageSample::new("")], &trailer), &[], "needs a password");
}

#[test]
fn text_with_a_line_through_it_is_marked_as_struck() {
    // "100" ends at 88.7.
    let price = shown(72, 700, "100 80");
    for strike in ["72 703 m 88.7 703 l S", "72 702.7 16.7 0.6 re f"] {
        assert_eq!(page_text(&format!("{price}{strike}")), "~~100~~ 80\n");
    }
    let underline_grid_and_highlighter =
        ["72 699 m 88.7 699 l S", "20 703 m 500 703 l S", "8 w 72 703 m 103 703 l S"];
    for other in underline_grid_and_highlighter {
        assert_eq!(page_text(&format!("{price}{other}")), "100 80\n");
    }
    let entries = "/Annots [<< /Subtype /StrikeOut /QuadPoints [72 709 89 709 72 698 89 698] >>]";
    let file = pdf_of(&[PageSample { entries, ..PageSample::new(price) }], "");
    assert_eq!(read(&file, &[]).text, "--- page 1 ---\n~~100~~ 80\n");
}
