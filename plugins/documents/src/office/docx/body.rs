//! The paragraphs and tables of a Word document, with tracked changes taken as accepted.

use std::collections::HashMap;

use roxmltree::Node;

use super::numbering::Numbering;
use super::styles::Styles;
use crate::Result;
use crate::archive::Zip;
use crate::office::markdown::{self, AS_ABOVE, AS_ON_THE_LEFT, Blocks, MOST_COLUMNS, Unread};
use crate::office::package::{Element, Part};
use crate::office::{drawing, math};

#[derive(Default)]
pub struct Findings {
    pub unread: Unread,
    pub insertions: usize,
    pub deletions: usize,
    pub has_hidden_text: bool,
    /// The label of each footnote, endnote and comment that is referred to, by its kind and id.
    pub references: HashMap<(&'static str, String), String>,
    reference_counts: HashMap<&'static str, usize>,
}

impl Findings {
    fn refer(&mut self, kind: &'static str, reference: Node) -> String {
        let key = (kind, reference.get("id").unwrap_or_default().to_owned());
        let label = self.references.entry(key).or_insert_with(|| {
            let count = self.reference_counts.entry(kind).or_default();
            *count += 1;
            if kind == "footnote" { format!("[^{count}]") } else { format!("[^{kind}-{count}]") }
        });
        label.clone()
    }
}

pub struct Body<'a, 'zip> {
    pub zip: &'a mut Zip<'zip>,
    pub styles: &'a Styles<'a>,
    pub numbering: Numbering<'a>,
    pub findings: Findings,
}

impl Body<'_, '_> {
    pub fn text(&mut self, part: &Part, parent: Node) -> Result<String> {
        let mut blocks = Blocks::default();
        let mut line = String::new();
        for node in self.contents(parent, &["p", "tbl", "altChunk"]) {
            if node.name() == "p" {
                self.inline(part, node, &mut line)?;
                // A paragraph whose end was deleted runs on into the next.
                if !["del", "moveFrom"].iter().any(|how| node.at(&["pPr", "rPr", how]).is_some()) {
                    self.paragraph(node, &std::mem::take(&mut line), &mut blocks);
                }
                continue;
            }
            blocks.paragraph(&std::mem::take(&mut line));
            match node.name() {
                "tbl" => blocks.table(&self.table(part, node)?),
                _ => blocks.paragraph(&self.findings.unread.add("embedded document", None)),
            }
        }
        blocks.paragraph(&line);
        Ok(blocks.finish())
    }

    /// The children with these names, also from inside content controls and other wrappers.
    fn contents<'a, 'xml>(
        &mut self,
        parent: Node<'a, 'xml>,
        names: &[&str],
    ) -> Vec<Node<'a, 'xml>> {
        let mut found = Vec::new();
        for node in parent.children() {
            if names.contains(&node.name()) {
                found.push(node);
            } else if self.enters(node) {
                found.extend(self.contents(node, names));
            }
        }
        found
    }

    /// Whether an element wraps content that is to be read. Counts it if it is a tracked change.
    fn enters(&mut self, node: Node) -> bool {
        match node.name() {
            "del" | "moveFrom" => {
                self.findings.deletions += 1;
                false
            }
            "ins" | "moveTo" => {
                self.findings.insertions += 1;
                true
            }
            // A fallback repeats its neighbour, for older programs. "Pr" ends names of properties.
            name => node.is_element() && name != "Fallback" && !name.ends_with("Pr"),
        }
    }

    fn paragraph(&mut self, paragraph: Node, text: &str, blocks: &mut Blocks) {
        match (self.styles.heading_level(paragraph), self.numbering.next(self.styles, paragraph)) {
            (Some(level), Some((_, number))) => blocks.heading(level, &format!("{number} {text}")),
            (Some(level), None) => blocks.heading(level, text),
            (None, Some((level, marker))) => blocks.item(level, &marker, text),
            (None, None) => blocks.paragraph(text),
        }
    }

    fn table(&mut self, part: &Part, table: Node) -> Result<Vec<Vec<String>>> {
        let mut rows = Vec::new();
        for row in self.contents(table, &["tr"]) {
            if row.at(&["trPr", "del"]).is_some() {
                self.findings.deletions += 1;
                continue;
            }
            let count = |node: Node, path| Some(node.at(path)?.number("val")?.min(MOST_COLUMNS));
            let mut cells = vec![String::new(); count(row, &["trPr", "gridBefore"]).unwrap_or(0)];
            for cell in self.contents(row, &["tc"]) {
                let end = cells.len() + count(cell, &["tcPr", "gridSpan"]).unwrap_or(1).max(1);
                let merge = cell.at(&["tcPr", "vMerge"]);
                let continues = merge.is_some_and(|merge| merge.get("val") != Some("restart"));
                let text = self.text(part, cell)?;
                cells.push(if continues && text.is_empty() { AS_ABOVE.to_owned() } else { text });
                cells.resize(end, AS_ON_THE_LEFT.to_owned());
            }
            rows.push(cells);
        }
        Ok(rows)
    }

    fn inline(&mut self, part: &Part, parent: Node, line: &mut String) -> Result<()> {
        for node in self.contents(parent, &["r", "hyperlink", "oMath", "oMathPara"]) {
            match node.name() {
                "r" if self.styles.is_on(node, "vanish") => {
                    self.findings.has_hidden_text |= node.child("t").is_some();
                    // Older versions of Word hide the mark of every comment.
                    line.extend(
                        node.all("commentReference").map(|it| self.findings.refer("comment", it)),
                    );
                }
                "r" => self.run(part, node, line)?,
                "hyperlink" => {
                    let mut text = String::new();
                    self.inline(part, node, &mut text)?;
                    line.push_str(&markdown::link(&text, part.target(node, "id")));
                }
                _ => line.push_str(&math::text(node)),
            }
        }
        Ok(())
    }

    fn run(&mut self, part: &Part, run: Node, line: &mut String) -> Result<()> {
        for node in run.children() {
            match node.name() {
                "t" => {
                    markdown::push_run(line, node.text().unwrap_or_default(), self.styles.mark(run))
                }
                "tab" | "ptab" => line.push('\t'),
                "br" | "cr" => line.push('\n'),
                "noBreakHyphen" => line.push('-'),
                "sym" => line.push_str(&self.findings.unread.add("symbol", node.get("font"))),
                "footnoteReference" => line.push_str(&self.findings.refer("footnote", node)),
                "endnoteReference" => line.push_str(&self.findings.refer("endnote", node)),
                "commentReference" => line.push_str(&self.findings.refer("comment", node)),
                "fldChar" => line.extend(node.child("ffData").and_then(form_choice)),
                "ruby" => self.inline(part, node.child("rubyBase").unwrap_or(node), line)?,
                "drawing" | "pict" | "object" | "AlternateContent" => {
                    self.drawing(part, node, line)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn drawing(&mut self, part: &Part, drawing: Node, line: &mut String) -> Result<()> {
        let description = drawing.within("docPr").next().and_then(|about| about.get("descr"));
        let names = ["txbxContent", "pic", "imagedata", "chart", "relIds", "t"];
        let mut found = self.contents(drawing, &names);
        // An emoji is text only in the fallback.
        if let Some(fallback) = drawing.child("Fallback").filter(|_| found.is_empty()) {
            found = self.contents(fallback, &names);
        }
        for node in found {
            let text = match (node.name(), node.parent()) {
                ("txbxContent", _) => format!("\n{}", self.text(part, node)?),
                ("t", _) => node.text().unwrap_or_default().to_owned(),
                ("imagedata", _) if drawing.name() == "object" => {
                    self.findings.unread.add("object", None)
                }
                ("imagedata", _) | (_, None) => self.findings.unread.add("picture", description),
                (_, Some(graphic)) => {
                    drawing::text(self.zip, part, graphic, description, &mut self.findings.unread)?
                }
            };
            line.push_str(&text);
        }
        Ok(())
    }
}

/// The state of a check box or a drop-down list in a form, which is not stored as text.
fn form_choice<'a>(field: Node<'a, '_>) -> Option<&'a str> {
    if let Some(list) = field.child("ddList") {
        let chosen = list.child("result").and_then(|result| result.number("val")).unwrap_or(0);
        return list.all("listEntry").nth(chosen)?.get("val");
    }
    let check_box = field.child("checkBox")?;
    let state = check_box.child("checked").or_else(|| check_box.child("default"));
    let is_checked = state.is_some_and(|state| !matches!(state.get("val"), Some("0" | "false")));
    Some(if is_checked { "☒" } else { "☐" })
}
