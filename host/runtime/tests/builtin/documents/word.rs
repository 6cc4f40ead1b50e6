use super::{assert_refused, read};
use crate::samples::{ZipSample, package, xml};

pub fn docx(body: &str) -> ZipSample {
    package("word/document.xml", xml("w:document", &format!("<w:body>{body}</w:body>")))
}

/// A document with further parts: their kinds and their content.
fn with_parts(body: &str, parts: &[(&str, &str)]) -> Vec<u8> {
    let mut links: Vec<_> = parts.iter().map(|(kind, _)| (*kind, *kind, *kind)).collect();
    links.push(("site", "hyperlink", "https://example.com/"));
    let file = docx(body).with_links("word/document.xml", &links);
    let add = |file: ZipSample, (kind, content): &(&str, &str)| {
        file.with(&format!("word/{kind}"), xml(&format!("w:{kind}"), content))
    };
    parts.iter().fold(file, add).bytes()
}

fn run(text: &str) -> String {
    format!("<w:r><w:t>{text}</w:t></w:r>")
}

pub fn paragraph(text: &str) -> String {
    styled("", text)
}

fn styled(properties: &str, text: &str) -> String {
    format!("<w:p><w:pPr>{properties}</w:pPr>{}</w:p>", run(text))
}

#[test]
fn headings_are_known_by_their_styles_in_any_language() {
    let styles = r#"<w:style w:styleId="Titre2"><w:name w:val="heading 2"/></w:style>
        <w:style w:styleId="Mine"><w:name w:val="Mine"/><w:basedOn w:val="Titre2"/></w:style>
        <w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>"#;
    let body =
        ["Titre2", "Mine", "Loop"].map(|id| styled(&format!(r#"<w:pStyle w:val="{id}"/>"#), id));
    assert_eq!(
        read(&with_parts(&body.concat(), &[("styles", styles)]), &[]).text,
        "## Titre2\n\n## Mine\n\nLoop\n"
    );
}

#[test]
fn lists_have_the_numbers_that_word_shows() {
    let level = |level, format, text| {
        format!(
            r#"<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{format}"/>
               <w:lvlText w:val="{text}"/></w:lvl>"#
        )
    };
    let levels = level(0, "upperRoman", "%1.")
        + &level(1, "lowerLetter", "%1(%2)")
        + &level(2, "bullet", "o");
    let numbering = format!(
        r#"<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>
           <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
           <w:num w:numId="2"><w:abstractNumId w:val="0"/>
             <w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>"#
    );
    let items =
        [(1, 0), (1, 1), (1, 1), (1, 2), (1, 0), (1, 1), (2, 0), (2, 0)].map(|(list, level)| {
            styled(
                &format!(
                    r#"<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list}"/></w:numPr>"#
                ),
                "x",
            )
        });
    assert_eq!(
        read(&with_parts(&items.concat(), &[("numbering", &numbering)]), &[]).text,
        "I. x\n  I(a) x\n  I(b) x\n    - x\nII. x\n  II(a) x\nIX. x\nX. x\n"
    );
}

#[test]
fn merged_cells_move_no_value_to_another_column() {
    let cell =
        |properties, text| format!("<w:tc><w:tcPr>{properties}</w:tcPr>{}</w:tc>", paragraph(text));
    let table = format!(
        r#"<w:tbl><w:tr>{}{}</w:tr><w:tr><w:trPr><w:gridBefore w:val="1"/></w:trPr>{}{}</w:tr></w:tbl>"#,
        cell(r#"<w:gridSpan w:val="2"/>"#, "wide"),
        cell(r#"<w:vMerge w:val="restart"/>"#, "a|b"),
        cell("", "2"),
        cell("<w:vMerge/>", ""),
    );
    let expected =
        "| wide | (as on the left) | a\\|b |\n| --- | --- | --- |\n|  | 2 | (as above) |\n";
    assert_eq!(read(&docx(&table).bytes(), &[]).text, expected);
}

#[test]
fn tracked_changes_are_read_as_accepted_and_a_note_says_so() {
    let body = format!(
        "<w:p>{}<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{}</w:ins>\
         <w:moveFrom>{}</w:moveFrom></w:p>{}{}\
         <w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc>{}</w:tc></w:tr></w:tbl>",
        run("Pay in "),
        run("60"),
        run(" moved"),
        styled("<w:rPr><w:del/></w:rPr>", "joi"),
        paragraph("ned"),
        paragraph("deleted row"),
    );
    let reply = read(&docx(&body).bytes(), &[]);
    assert_eq!(reply.text, "Pay in 60\n\njoined\n");
    reply.assert_note("read as if accepted: 1 insertion kept, 3 deletions left out");
}

#[test]
fn footnotes_comments_links_and_headers_are_read() {
    let body = format!(
        r#"<w:p><w:hyperlink r:id="site">{}</w:hyperlink>
           <w:r><w:footnoteReference w:id="7"/><w:commentReference w:id="0"/></w:r></w:p>"#,
        run("Claim")
    );
    let footnotes = format!(r#"<w:footnote w:id="7">{}</w:footnote>"#, paragraph("Source"));
    let comments =
        format!(r#"<w:comment w:id="0" w:author="Legal">{}</w:comment>"#, paragraph("Sure?"));
    let parts =
        [("footnotes", &*footnotes), ("comments", &comments), ("header", &paragraph("Draft"))];
    assert_eq!(
        read(&with_parts(&body, &parts), &[]).text,
        "[Claim](https://example.com/)[^1][^comment-1]\n\n[^1]: Source\n\n\
         [^comment-1]: Legal: Sure?\n\n[page header]\nDraft\n"
    );
}

#[test]
fn raised_text_and_equations_keep_their_meaning() {
    let raised = |text| {
        format!(r#"<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>{text}</w:t></w:r>"#)
    };
    let fraction = format!(
        "<m:oMath><m:f><m:num>{}</m:num><m:den>{}</m:den></m:f></m:oMath>",
        run("a+1"),
        run("2")
    );
    let body =
        format!("<w:p>{}{}{}{}{fraction}</w:p>", run("10"), raised("2"), raised("4"), run(" "));
    assert_eq!(read(&docx(&body).bytes(), &[]).text, "10<sup>24</sup> ((a+1)/2)\n");
}

#[test]
fn a_text_box_is_read_once_and_what_is_not_read_is_noted() {
    let text_box = format!("<w:txbxContent>{}</w:txbxContent>", paragraph("boxed"));
    let body = format!(
        r#"<w:p><w:r><w:drawing><w:docPr descr="A map"/><a:graphicData><a:pic/></a:graphicData></w:drawing>
           <mc:AlternateContent><mc:Choice>{text_box}</mc:Choice><mc:Fallback>{text_box}</mc:Fallback>
           </mc:AlternateContent></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r></w:p>"#
    );
    let reply = read(&docx(&body).bytes(), &[]);
    assert_eq!(reply.text, "[picture: A map]\nboxed\n");
    assert_eq!(
        reply.notes,
        ["not shown: 1 picture", "text that is formatted as hidden was left out"]
    );
}

#[test]
fn a_document_with_broken_xml_is_refused() {
    assert_refused(&docx("<w:p>").bytes(), &[], "damaged (word/document.xml");
}

#[test]
fn an_opendocument_text_is_read_without_its_deleted_words() {
    let body = r#"<office:body><office:text>
        <text:tracked-changes><text:deletion><text:p>gone</text:p></text:deletion></text:tracked-changes>
        <text:h text:outline-level="2">Plan</text:h>
        <text:list><text:list-item><text:p>a<text:s text:c="2"/>b</text:p></text:list-item></text:list>
        </office:text></office:body>"#;
    let file = ZipSample::default()
        .with("mimetype", "application/vnd.oasis.opendocument.text")
        .with("content.xml", xml("office:document-content", body));
    assert_eq!(read(&file.bytes(), &[]).text, "## Plan\n\n- a  b\n");
}

#[test]
fn struck_text_is_marked_whether_its_run_or_its_paragraph_says_so() {
    let with = |properties: &str, text: &str| {
        format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>")
    };
    let styles = r#"<w:style w:styleId="Void"><w:rPr><w:strike/></w:rPr></w:style>"#;
    let body = format!(
        r#"<w:p>{}{}{}{}</w:p><w:p><w:pPr><w:pStyle w:val="Void"/></w:pPr>{}{}</w:p>"#,
        with("<w:strike/>", "was "),
        with("<w:dstrike/>", "10"),
        with(r#"<w:strike/><w:vertAlign w:val="superscript"/>"#, "3"),
        run(" is 5"),
        run("void "),
        with(r#"<w:strike w:val="0"/>"#, "kept"),
    );
    assert_eq!(
        read(&with_parts(&body, &[("styles", styles)]), &[]).text,
        "~~was 10<sup>3</sup>~~ is 5\n\n~~void~~ kept\n"
    );
}

#[test]
fn a_comment_whose_mark_is_hidden_is_read() {
    let body = r#"<w:p><w:r><w:rPr><w:vanish/></w:rPr><w:commentReference w:id="0"/></w:r></w:p>"#;
    let comments = format!(r#"<w:comment w:id="0">{}</w:comment>"#, paragraph("Sure?"));
    assert_eq!(
        read(&with_parts(body, &[("comments", &comments)]), &[]).text,
        "[^comment-1]\n\n[^comment-1]: Sure?\n"
    );
}

#[test]
fn an_opendocument_text_shows_what_its_styles_strike_and_who_commented() {
    let named = r#"<style name="Void"><text-properties text-line-through-style="solid"/></style>"#;
    let content = r#"<automatic-styles><style name="P1" parent-style-name="Void"/>
        <style name="T1"><text-properties text-line-through-style="none"/></style></automatic-styles>
        <body><text><p style-name="P1">void <span style-name="T1">kept</span></p>
        <p><span style-name="Void">30</span> 60<annotation><creator>Legal</creator><p>Sure?</p></annotation></p>
        </text></body>"#;
    let file = ZipSample::default()
        .with("mimetype", "application/vnd.oasis.opendocument.text")
        .with("styles.xml", xml("office:document-styles", named))
        .with("content.xml", xml("office:document-content", content));
    assert_eq!(
        read(&file.bytes(), &[]).text,
        "~~void~~ kept\n\n~~30~~ 60[comment by Legal: Sure?]\n"
    );
}
