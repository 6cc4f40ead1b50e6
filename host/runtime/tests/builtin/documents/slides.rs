use super::read;
use crate::samples::{package, xml};

fn text_body(text: &str) -> String {
    format!("<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody>")
}

fn shape(placeholder: &str, text: &str) -> String {
    format!(
        "<p:sp><p:nvSpPr><p:nvPr><p:ph {placeholder}/></p:nvPr></p:nvSpPr>{}</p:sp>",
        text_body(text)
    )
}

fn frame(content: &str) -> String {
    format!(
        "<p:graphicFrame><a:graphic><a:graphicData>{content}</a:graphicData></a:graphic></p:graphicFrame>"
    )
}

/// The text of a slide with this content. It can refer to `chart`.
fn slide_text(content: &str, chart: &str) -> String {
    let order = r#"<p:sldIdLst><p:sldId id="1" r:id="a"/></p:sldIdLst>"#;
    let file = package("ppt/main.xml", xml("p:presentation", order))
        .with_links("ppt/main.xml", &[("a", "slide", "slide.xml")])
        .with("ppt/slide.xml", xml("p:sld", content))
        .with_links("ppt/slide.xml", &[("chart", "chart", "chart.xml")])
        .with("ppt/chart.xml", xml("c:chartSpace", chart));
    read(&file.bytes(), &[]).text
}

#[test]
fn the_places_of_a_merged_cell_do_not_pass_for_empty() {
    let table = r#"<a:tbl><a:tr><a:tc/><a:tc hMerge="1"/><a:tc vMerge="1"/></a:tr></a:tbl>"#;
    let text = slide_text(&frame(table), "");
    assert!(text.contains("|  | (as on the left) | (as above) |"), "{text}");
}

#[test]
fn the_categories_of_a_chart_keep_their_dates_and_groups() {
    let point = |index, text| format!(r#"<c:pt idx="{index}"><c:v>{text}</c:v></c:pt>"#);
    let series = |categories: String| {
        format!("<c:ser><c:cat>{categories}</c:cat><c:val>{}</c:val></c:ser>", point(1, "7"))
    };
    let dates = series(format!("<c:formatCode>m/d/yyyy</c:formatCode>{}", point(1, "45322")));
    let (quarters, years) = (point(1, "Q2"), point(0, "2023") + &point(2, "2024"));
    let groups = series(format!("<c:lvl>{quarters}</c:lvl><c:lvl>{years}</c:lvl>"));
    let text = slide_text(&frame(r#"<c:chart r:id="chart"/>"#), &(dates + &groups));
    assert!(text.ends_with("|  | 2024-01-31 | 7 |\n|  | 2023 / Q2 | 7 |\n"), "{text}");
}

#[test]
fn slides_come_in_their_shown_order_with_tables_charts_and_notes() {
    let order = r#"<p:sldIdLst><p:sldId id="1" r:id="b"/><p:sldId id="2" r:id="a"/></p:sldIdLst>"#;
    let first =
        shape(r#"type="title""#, "Results") + &format!("<p:grpSp>{}</p:grpSp>", shape("", "Up"));
    let notes = shape(r#"type="body""#, "Pause here") + &shape(r#"type="sldNum""#, "1");
    let table = format!("<a:tbl><a:tr><a:tc>{}</a:tc></a:tr></a:tbl>", text_body("Q1"));
    let second = frame(&table) + &frame(r#"<c:chart r:id="chart"/>"#) + "<p:pic/>";
    let series = r#"<c:ser><c:tx><c:v>Sales</c:v></c:tx>
        <c:cat><c:pt idx="0"><c:v>May</c:v></c:pt><c:pt idx="1"><c:v>June</c:v></c:pt></c:cat>
        <c:val><c:pt idx="1"><c:v>7.5</c:v></c:pt></c:val></c:ser>"#;
    let file = package("ppt/main.xml", xml("p:presentation", order))
        .with_links(
            "ppt/main.xml",
            &[("a", "slide", "slides/1.xml"), ("b", "slide", "/ppt/slides/2.xml")],
        )
        .with("ppt/slides/2.xml", xml("p:sld", &first))
        .with_links("ppt/slides/2.xml", &[("notes", "notesSlide", "../notes.xml")])
        .with("ppt/notes.xml", xml("p:notes", &notes))
        .with("ppt/slides/1.xml", xml("p:sld", &second))
        .with_links("ppt/slides/1.xml", &[("chart", "chart", "../chart.xml")])
        .with("ppt/chart.xml", xml("c:chartSpace", series));
    let reply = read(&file.bytes(), &[]);
    assert_eq!(
        reply.text,
        "--- slide 1 ---\n# Results\n\n- Up\n\n[speaker's notes]\nPause here\n\
         --- slide 2 ---\n| Q1 |\n| --- |\n\n[chart]\n\n\
         | series | category | value |\n| --- | --- | --- |\n| Sales | June | 7.5 |\n\n[picture]\n"
    );
    assert_eq!(reply.notes, ["slide 2: not shown: 1 picture"]);
}

#[test]
fn struck_text_is_marked() {
    let shape = r#"<p:sp><p:txBody><a:p><a:r><a:rPr strike="sngStrike"/><a:t>May </a:t></a:r>
        <a:r><a:rPr strike="noStrike"/><a:t>June</a:t></a:r></a:p></p:txBody></p:sp>"#;
    assert_eq!(slide_text(shape, ""), "--- slide 1 ---\n~~May~~ June\n");
}
