//! LibreOffice's formats: ODT as Markdown, ODP slide by slide, and ODS as a workbook.

use documents_client::{Document, Request};
use roxmltree::Node;

use super::markdown::{self, AS_ABOVE, AS_ON_THE_LEFT, Blocks, MOST_COLUMNS, Mark, Unread};
use super::open_styles::OpenStyles;
use super::package::{Element, Part};
use super::{ENCRYPTED, read_workbook};
use crate::archive::Zip;
use crate::units::{Unit, Units};
use crate::workbook::WorkbookFormat;
use crate::{Result, read};

/// `None` for a kind that is not read, such as a database.
pub fn read(zip: &mut Zip, request: &Request) -> Result<Option<Document>> {
    let mut holds = |path, text: &str| -> Result<bool> {
        Ok(String::from_utf8_lossy(&zip.member(path)?.unwrap_or_default()).contains(text))
    };
    if holds("META-INF/manifest.xml", ":encryption-data")? {
        return Err(ENCRYPTED.to_owned());
    }
    if holds("mimetype", "opendocument.spreadsheet")? {
        return read_workbook(zip, WorkbookFormat::Ods, request).map(Some);
    }
    let content = Part::load(zip, "content.xml")?;
    let xml = content.parse()?;
    let root = xml.root_element();
    let styles = OpenStyles::read(zip)?;
    let new_text = || Text { styles: &styles, unread: Unread::default(), has_changes: false };

    if let Some(body) = root.at(&["body", "text"]) {
        let mut text = new_text();
        let mut document = Document { text: text.blocks(body), ..Document::default() };
        document.notes = text.notes();
        document.notes.push("automatic numbers, page headers and footers are not read".to_owned());
        return read::whole(document, request).map(Some);
    }
    let Some(body) = root.at(&["body", "presentation"]) else { return Ok(None) };
    let slides: Vec<_> = body.all("page").collect();
    let read_slide = |index: usize, _| {
        let mut text = new_text();
        Ok(Unit { text: text.blocks(slides[index]), notes: text.notes(), ..Unit::default() })
    };
    Units { kind: "slide", count: slides.len(), names: &[] }.read(request, read_slide).map(Some)
}

struct Text<'a> {
    styles: &'a OpenStyles,
    unread: Unread,
    has_changes: bool,
}

impl Text<'_> {
    fn notes(&self) -> Vec<String> {
        let changes =
            self.has_changes.then(|| "tracked changes are read as if accepted".to_owned());
        self.unread.note().into_iter().chain(changes).collect()
    }

    fn blocks(&mut self, parent: Node) -> String {
        let mut blocks = Blocks::default();
        self.add_blocks(parent, 0, &mut blocks);
        blocks.finish()
    }

    /// `depth` is the number of lists around `parent`.
    fn add_blocks(&mut self, parent: Node, depth: usize, blocks: &mut Blocks) {
        for node in parent.children() {
            match node.name() {
                "h" => blocks.heading(node.number("outline-level").unwrap_or(1), &self.line(node)),
                "p" if depth > 0 => blocks.item(depth - 1, "-", &self.line(node)),
                "p" => blocks.paragraph(&self.line(node)),
                "list" => self.add_blocks(node, depth + 1, blocks),
                "table" => blocks.table(&self.rows(node)),
                "image" => blocks.paragraph(&self.unread.add("picture", None)),
                "object" | "object-ole" => blocks.paragraph(&self.unread.add("object", None)),
                "annotation" => blocks.paragraph(&self.comment(node)),
                "notes" => match self.blocks(node) {
                    spoken if spoken.is_empty() => {}
                    spoken => blocks.paragraph(&format!("[speaker's notes]\n{spoken}")),
                },
                // It holds the deleted text.
                "tracked-changes" => self.has_changes |= node.first_element_child().is_some(),
                _ => self.add_blocks(node, depth, blocks),
            }
        }
    }

    fn rows(&mut self, parent: Node) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        for node in parent.children() {
            if node.name() != "table-row" {
                rows.extend(self.rows(node));
                continue;
            }
            let mut cells = Vec::new();
            // Where the last cell that starts in this row ends.
            let mut span_end = 0;
            for cell in node.children().filter(Node::is_element) {
                let repeats = cell.number("number-columns-repeated").unwrap_or(1).min(MOST_COLUMNS);
                if cell.name() == "covered-table-cell" {
                    let covered =
                        |column| if column < span_end { AS_ON_THE_LEFT } else { AS_ABOVE };
                    let columns = cells.len()..cells.len() + repeats;
                    cells.extend(columns.map(|column| covered(column).to_owned()));
                    continue;
                }
                let span = cell.number("number-columns-spanned").unwrap_or(1);
                span_end = cells.len().saturating_add(span);
                cells.extend(std::iter::repeat_n(self.blocks(cell), repeats));
            }
            rows.push(cells);
        }
        rows
    }

    fn comment(&mut self, annotation: Node) -> String {
        let author = annotation.child("creator").and_then(|name| name.text());
        let author = author.map(|name| format!(" by {name}")).unwrap_or_default();
        format!("[comment{author}: {}]", self.blocks(annotation).trim())
    }

    fn line(&mut self, paragraph: Node) -> String {
        let mut line = String::new();
        self.add_runs(paragraph, Mark::default(), &mut line);
        line
    }

    fn add_runs(&mut self, parent: Node, outer: Mark, line: &mut String) {
        let mark = self.styles.mark(parent.get("style-name"), outer);
        for node in parent.children() {
            match node.name() {
                "" if node.is_text() => markdown::push_run(
                    line,
                    &node.text().unwrap_or_default().replace('\n', " "),
                    mark,
                ),
                "s" => line.push_str(&" ".repeat(node.number("c").unwrap_or(1).min(MOST_COLUMNS))),
                "tab" => line.push('\t'),
                "line-break" => line.push('\n'),
                "a" => {
                    let mut text = String::new();
                    self.add_runs(node, mark, &mut text);
                    line.push_str(&markdown::link(&text, node.get("href")));
                }
                "note" => line.push_str(&format!("^[{}]", self.blocks(node).trim())),
                "annotation" => line.push_str(&self.comment(node)),
                "frame" | "custom-shape" | "g" => line.push_str(self.blocks(node).trim_end()),
                _ => self.add_runs(node, mark, line),
            }
        }
    }
}
