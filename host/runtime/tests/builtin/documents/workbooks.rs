use super::{assert_refused, pieces, read};
use crate::samples::{ZipSample, package, xml};

/// Cell styles 1 to 4 are a date, a date with its time, a time and a duration. 5 is struck.
const STYLES: &str = r#"<fonts><font><strike val="0"/></font><font><strike/></font></fonts>
    <cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="22"/>
    <xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="0" fontId="1"/></cellXfs>"#;

/// All but the sheets' own parts, which are at `xl/worksheets/NAME.xml`.
fn outline(settings: &str, names: &[&str]) -> ZipSample {
    let sheet = |name: &&str| format!(r#"<sheet name="{name}" sheetId="1" r:id="{name}"/>"#);
    let list: String = names.iter().map(sheet).collect();
    let paths: Vec<_> = names.iter().map(|name| format!("worksheets/{name}.xml")).collect();
    let links: Vec<_> =
        names.iter().zip(&paths).map(|(name, path)| (*name, "worksheet", &**path)).collect();
    package("xl/workbook.xml", xml("workbook", &format!("{settings}<sheets>{list}</sheets>")))
        .with_links("xl/workbook.xml", &links)
        .with("xl/styles.xml", xml("styleSheet", STYLES))
}

fn sheet(cells: &str) -> String {
    xml("worksheet", &format!("<sheetData><row>{cells}</row></sheetData>"))
}

fn xlsx(settings: &str, cells: &str) -> Vec<u8> {
    outline(settings, &["S"]).with("xl/worksheets/S.xml", sheet(cells)).bytes()
}

fn ods(rows: &str) -> ZipSample {
    let body = format!(
        r#"<office:body><office:spreadsheet><table:table table:name="S">{rows}</table:table>
           </office:spreadsheet></office:body>"#
    );
    ZipSample::default()
        .with("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        .with("content.xml", xml("office:document-content", &body))
}

fn table(file: &[u8]) -> String {
    read(file, &[]).text.strip_prefix("--- sheet 1: S ---\n").unwrap().to_owned()
}

#[test]
fn a_sheet_is_csv_with_its_own_row_numbers_and_column_letters() {
    let cells = r#"<c r="B2" t="inlineStr"><is><t>a, "b"</t></is></c><c r="C2" t="b"><v>1</v></c>
        <c r="C3"><v>1234567.891</v></c><c r="D3" t="e"><v>#DIV/0!</v></c><c r="XFD1048576"><v>1E+300</v></c>"#;
    assert_eq!(
        table(&xlsx("", cells)),
        "row,B,C,D,XFD\n2,\"a, \"\"b\"\"\",TRUE\n3,,1234567.891,#DIV/0!\n1048576,,,,1e300\n"
    );
}

#[test]
fn dates_and_times_are_not_serial_numbers() {
    let cells = r#"<c r="A1" s="1"><v>45366</v></c><c r="B1" s="2"><v>45366.395833333336</v></c>
        <c r="C1" s="3"><v>0.75</v></c><c r="D1" s="4"><v>1.5</v></c>"#;
    assert_eq!(
        table(&xlsx("", cells)),
        "row,A,B,C,D\n1,2024-03-15,2024-03-15 09:30:00,18:00:00,36:00:00\n"
    );
    let from_1904 = xlsx(r#"<workbookPr date1904="1"/>"#, r#"<c r="A1" s="1"><v>43904</v></c>"#);
    assert_eq!(table(&from_1904), "row,A\n1,2024-03-15\n");
}

#[test]
fn a_formula_gives_its_stored_value_or_else_itself_and_a_note() {
    let cells = r#"<c r="A1"><f>1+2</f><v>3</v></c><c r="B1"><f>A1*2</f><v/></c>
        <c r="C1" t="str"><f>""</f><v></v></c><c r="D1"><f>A1-3</f><v>0</v></c>"#;
    let file = xlsx(r#"<calcPr fullCalcOnLoad="1"/>"#, cells);
    assert_eq!(table(&file), "row,A,B,D\n1,3,=A1*2,0\n");
    read(&file, &[]).assert_note("sheet 1: the file has no stored value for 1 formula (B1)");
    read(&file, &[]).assert_note("a formula's 0 may not be its result: D1");
}

#[test]
fn the_zero_that_a_library_stores_for_every_formula_is_not_given_as_its_value() {
    let cells = r#"<c r="A1"><v>5</v></c><c r="B1"><f>A1*2</f><v>0</v></c>"#;
    assert_eq!(table(&xlsx(r#"<calcPr fullCalcOnLoad="1"/>"#, cells)), "row,A,B\n1,5,=A1*2\n");
    assert_eq!(table(&xlsx("", cells)), "row,A,B\n1,5,0\n");
}

#[test]
fn merged_cells_are_named_in_a_note() {
    let body = r#"<sheetData><row><c r="A3"><v>1</v></c></row></sheetData>
        <mergeCells><mergeCell ref="A3:A5"/><mergeCell ref="B1:C1"/></mergeCells>"#;
    let file = outline("", &["S"]).with("xl/worksheets/S.xml", xml("worksheet", body)).bytes();
    assert_eq!(
        read(&file, &[]).notes,
        ["sheet 1: 2 merged ranges, each with its value in its first cell: B1:C1, A3:A5"]
    );
}

#[test]
fn hidden_rows_and_columns_are_read_and_named_in_a_note() {
    let body = r#"<cols><col min="1" max="1" hidden="false"/><col min="2" max="3" hidden="1"/></cols>
        <sheetData><row r="1" hidden="0"><c r="A1"><v>1</v></c></row>
        <row r="2" hidden="1"><c r="B2"><v>2</v></c></row><row hidden="true"/>
        <row r="7" hidden="1"/></sheetData>"#;
    let file = outline("", &["S"]).with("xl/worksheets/S.xml", xml("worksheet", body)).bytes();
    assert_eq!(table(&file), "row,A,B\n1,1\n2,,2\n");
    assert_eq!(
        read(&file, &[]).notes,
        [
            "sheet 1: 3 hidden rows, read like the rest: 2-3, 7",
            "sheet 1: 2 hidden columns, read like the rest: B-C"
        ]
    );
}

#[test]
fn the_note_on_hidden_rows_counts_them_all_and_names_the_first() {
    let rows = Vec::from_iter((1..=500).map(|n| format!(r#"<row r="{}" hidden="1"/>"#, 2 * n)));
    let part = xml("worksheet", &format!("<sheetData>{}</sheetData>", rows.concat()));
    let file = outline("", &["S"]).with("xl/worksheets/S.xml", part).bytes();
    read(&file, &[]).assert_note("500 hidden rows, read like the rest: 2, 4, ");
    read(&file, &[]).assert_note(", 198, 200, …");
}

#[test]
fn an_opendocument_workbook_names_its_hidden_rows_and_columns() {
    let cell = r#"<table:table-cell office:value-type="float" office:value="3"/>"#;
    let rows = [
        r#"<table:table-column/><table:table-column table:visibility="collapse"/>"#,
        r#"<table:table-row table:visibility="visible">"#,
        cell,
        "</table:table-row>",
        r#"<table:table-row table:visibility="filter" table:number-rows-repeated="2">"#,
        cell,
        "</table:table-row>",
    ];
    let file = ods(&rows.concat()).with("META-INF/manifest.xml", "<manifest/>").bytes();
    assert_eq!(table(&file), "row,A\n1,3\n2,3\n3,3\n");
    read(&file, &[]).assert_note("sheet 1: 2 hidden rows, read like the rest: 2-3");
    read(&file, &[]).assert_note("sheet 1: 1 hidden column, read like the rest: B");
}

#[test]
fn a_raised_number_does_not_join_the_number_before_it() {
    let cell = |place, base, raised| {
        format!(
            r#"<c r="{place}" t="inlineStr"><is><r><t>{base}</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>{raised}</t></r></is></c>"#
        )
    };
    let cells = cell("A1", "10", "24") + &cell("B1", "1", "st") + &cell("C1", "m", "2");
    assert_eq!(table(&xlsx("", &cells)), "row,A,B,C\n1,10^24,1st,m2\n");
}

#[test]
fn a_sheet_in_utf16_is_read_and_spaces_between_runs_are_kept() {
    let part =
        sheet(r#"<c r="A1" t="inlineStr"><is><r><t>two </t></r><r><t>words</t></r></is></c>"#);
    let utf16 = format!("\u{FEFF}{part}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for part in [utf16, part.into_bytes()] {
        let file = outline("", &["S"]).with("xl/worksheets/S.xml", part).bytes();
        assert_eq!(table(&file), "row,A\n1,two words\n");
    }
}

#[test]
fn sheets_are_chosen_by_name_or_number_and_a_name_like_a_number_does_not_upset_paging() {
    let names = ["2-3", "Sales", "1"];
    let add =
        |file: ZipSample, name: &&str| file.with(&format!("xl/worksheets/{name}.xml"), sheet(""));
    let file = names.iter().fold(outline("", &names), add).bytes();
    assert_eq!(read(&file, &["--part=sales"]).text, "--- sheet 2: Sales ---\n");
    assert_eq!(read(&file, &["--part=3"]).text, "--- sheet 3: 1 ---\n");
    assert_eq!(
        pieces(&file, 1).iter().map(|it| &*it.text).collect::<String>(),
        read(&file, &[]).text
    );
    assert_refused(&file, &["--part=Costs"], r#"it has 3 sheets: ["2-3", "Sales", "1"]"#);
}

#[test]
fn an_opendocument_workbook_is_read_in_the_same_form() {
    let row = r#"<table:table-row>
        <table:table-cell office:value-type="date" office:date-value="2024-03-15"/>
        <table:table-cell office:value-type="time" office:time-value="PT09H30M00S"/>
        <table:table-cell table:formula="of:=1+2" office:value-type="float" office:value="3"/>
        <table:table-cell table:formula="of:=2+2"/></table:table-row>"#;
    let file =
        ods(&row.replace("\n        ", "")).with("META-INF/manifest.xml", "<manifest/>").bytes();
    assert_eq!(table(&file), "row,A,B,C,D\n1,2024-03-15,09:30:00,3,=2+2\n");
    let encrypted = ods("").with("META-INF/manifest.xml", "<manifest:encryption-data/>");
    assert_refused(&encrypted.bytes(), &[], "needs a password");
}

#[test]
fn a_workbook_that_unpacks_without_end_is_refused() {
    let file = outline("", &["S"]).with_spaces("xl/worksheets/S.xml", 1_000_000_000);
    assert_refused(&file.bytes(), &[], "unpacks to more than the limit of 64 MB");

    let repeated = r#"<table:table-row table:number-rows-repeated="50000"><table:table-cell
        table:number-columns-repeated="1000" office:value-type="float" office:value="1"/></table:table-row>"#;
    let file = ods(repeated).with("META-INF/manifest.xml", "<manifest/>");
    assert_refused(&file.bytes(), &[], "unpacks to more than 160 MB in memory");
}

#[test]
fn struck_cells_and_struck_parts_of_cells_are_marked() {
    // A run with no properties has the cell's font.
    let texts = r#"<si><t>a, "b"</t></si>
        <si><r><t>old</t></r><r><rPr><b/></rPr><t> new</t></r></si>"#;
    let cells = r#"<c r="A1" s="5"><v>30</v></c><c r="B1" s="5" t="s"><v>0</v></c>
        <c r="C1" s="5" t="s"><v>1</v></c><c r="D1" t="s"><v>1</v></c><c r="E1" s="5"/>"#;
    let file = outline("", &["S"])
        .with("xl/sharedStrings.xml", xml("sst", texts))
        .with("xl/worksheets/S.xml", sheet(cells));
    assert_eq!(
        table(&file.bytes()),
        "row,A,B,C,D\n1,~~30~~,\"~~a, \"\"b\"\"~~\",~~old~~ new,old new\n"
    );
    let inline = r#"<c r="A1" t="inlineStr"><is><r><t>R&amp;D </t></r>
        <r><rPr><strike/></rPr><t>cut</t></r></is></c>"#;
    assert_eq!(table(&xlsx("", inline)), "row,A\n1,R&D ~~cut~~\n");
}

#[test]
fn comments_follow_their_sheet_and_a_thread_is_given_once() {
    let notes = r#"<authors><author>Audit</author></authors><commentList>
        <comment ref="B2" authorId="0"><text><t>[Threaded comment] Why?</t></text></comment>
        <comment ref="A1" authorId="0"><text><r><t>Net of
            tax</t></r></text></comment></commentList>"#;
    let thread = r#"<threadedComment ref="B2"><text>Why?</text></threadedComment>
        <threadedComment ref="B2"><text>Late</text></threadedComment>"#;
    let links = [("a", "comments", "../notes.xml"), ("b", "threadedComment", "../thread.xml")];
    let file = outline("", &["S"])
        .with("xl/worksheets/S.xml", sheet(r#"<c r="A1"><v>5</v></c>"#))
        .with_links("xl/worksheets/S.xml", &links)
        .with("xl/notes.xml", xml("comments", notes))
        .with("xl/thread.xml", xml("ThreadedComments", thread));
    assert_eq!(
        table(&file.bytes()),
        "row,A\n1,5\n[comment on A1 by Audit] Net of tax\n[comment on B2] Why?\n[comment on B2] Late\n"
    );
}

#[test]
fn an_opendocument_workbook_shows_strike_through_and_comments() {
    let styles = r#"<style name="Void"><text-properties text-line-through-style="solid"/></style>"#;
    let rows = concat!(
        r#"<table:table-column table:number-columns-repeated="2" table:default-cell-style-name="Void"/>"#,
        r#"<table:table-row><table:table-cell table:number-columns-repeated="2" "#,
        r#"office:value-type="float" office:value="3"/><table:table-cell office:value-type="string">"#,
        "<office:annotation><creator>Audit</creator><text:p>Why?</text:p></office:annotation>",
        r#"<text:p><text:span text:style-name="Void">old</text:span> new</text:p>"#,
        "</table:table-cell></table:table-row>",
    );
    let file = ods(rows)
        .with("styles.xml", xml("office:document-styles", styles))
        .with("META-INF/manifest.xml", "<manifest/>");
    assert_eq!(
        table(&file.bytes()),
        "row,A,B,C\n1,~~3~~,~~3~~,~~old~~ new\n[comment on C1 by Audit] Why?\n"
    );
}
