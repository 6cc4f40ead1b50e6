//! A PowerPoint presentation, slide by slide, with the speaker's notes.

use documents_client::{Document, Request};
use roxmltree::Node;

use super::markdown::{self, AS_ABOVE, AS_ON_THE_LEFT, Blocks, Mark, Script, Unread};
use super::package::{Element, Part};
use super::{drawing, math};
use crate::Result;
use crate::archive::Zip;
use crate::units::{Unit, Units};
use crate::unpack::damaged;

pub fn read(zip: &mut Zip, presentation: &Part, root: Node, request: &Request) -> Result<Document> {
    let slides: Vec<_> = root.all("sldIdLst").flat_map(|list| list.all("sldId")).collect();
    Units { kind: "slide", count: slides.len(), names: &[] }.read(request, |index, _| {
        let path = presentation.target(slides[index], "id");
        let slide = Part::load(zip, path.ok_or_else(|| damaged("it", "a slide is missing"))?)?;
        read_slide(zip, &slide)
    })
}

fn read_slide(zip: &mut Zip, slide: &Part) -> Result<Unit> {
    let mut unit = Unit::default();
    let xml = slide.parse()?;
    if matches!(xml.root_element().get("show"), Some("0" | "false")) {
        unit.notes.push("hidden in the presentation".to_owned());
    }
    let mut shapes = Shapes { zip, blocks: Blocks::default(), unread: Unread::default() };
    shapes.add(slide, xml.root())?;
    for notes in slide.related(shapes.zip, "notesSlide")? {
        let on_slide = std::mem::take(&mut shapes.blocks);
        shapes.add(&notes, notes.parse()?.root())?;
        let spoken = std::mem::replace(&mut shapes.blocks, on_slide).finish();
        if !spoken.is_empty() {
            shapes.blocks.paragraph(&format!("[speaker's notes]\n{spoken}"));
        }
    }
    for comments in slide.related(shapes.zip, "comments")? {
        for node in comments.parse()?.descendants() {
            let text = match node.name() {
                "text" => node.text().unwrap_or_default().to_owned(),
                "txBody" => plain(&comments, node),
                _ => continue,
            };
            shapes.blocks.paragraph(&format!("[comment] {text}"));
        }
    }
    unit.notes.extend(shapes.unread.note());
    unit.text = shapes.blocks.finish();
    Ok(unit)
}

struct Shapes<'a, 'zip> {
    zip: &'a mut Zip<'zip>,
    blocks: Blocks,
    unread: Unread,
}

impl Shapes<'_, '_> {
    fn add(&mut self, part: &Part, parent: Node) -> Result<()> {
        for node in parent.children() {
            let description = || node.within("cNvPr").next().and_then(|name| name.get("descr"));
            match node.name() {
                "sp" => self.add_text(part, node),
                "pic" => self.blocks.paragraph(&self.unread.add("picture", description())),
                "graphicFrame" => {
                    let Some(graphic) = node.at(&["graphic", "graphicData"]) else { continue };
                    if let Some(table) = graphic.child("tbl") {
                        let cells =
                            |row: Node| row.all("tc").map(|cell| cell_text(part, cell)).collect();
                        self.blocks.table(&table.all("tr").map(cells).collect::<Vec<_>>());
                    } else {
                        let text = drawing::text(
                            self.zip,
                            part,
                            graphic,
                            description(),
                            &mut self.unread,
                        )?;
                        self.blocks.paragraph(text.trim_start());
                    }
                }
                // The same content again, for older programs.
                "Fallback" => {}
                _ => self.add(part, node)?,
            }
        }
        Ok(())
    }

    fn add_text(&mut self, part: &Part, shape: Node) {
        let Some(body) = shape.child("txBody") else { return };
        let placeholder = shape.at(&["nvSpPr", "nvPr", "ph"]);
        let role = placeholder.map(|placeholder| placeholder.get("type").unwrap_or("content"));
        match role {
            Some("title" | "ctrTitle") => return self.blocks.heading(1, &plain(part, body)),
            Some("sldNum") => return,
            _ => {}
        }
        let mut counts = [0; 9];
        for paragraph in body.all("p") {
            let text = line(part, paragraph);
            if text.trim().is_empty() {
                continue;
            }
            let property = |name| paragraph.at(&["pPr", name]);
            let level = paragraph.child("pPr").and_then(|it| it.number("lvl")).unwrap_or(0).min(8);
            counts[level + 1..].fill(0);
            if let Some(numbering) = property("buAutoNum") {
                let number = numbering.number("startAt").unwrap_or(1).saturating_add(counts[level]);
                self.blocks.item(level, &marker(numbering, number), &text);
                counts[level] += 1;
                continue;
            }
            counts[level] = 0;
            let is_listed = role == Some("content") || level > 0 || property("buChar").is_some();
            if is_listed && property("buNone").is_none() {
                self.blocks.item(level, "-", &text);
            } else {
                self.blocks.paragraph(&text);
            }
        }
    }
}

fn marker(numbering: Node, number: usize) -> String {
    let scheme = numbering.get("type").unwrap_or_default();
    let firsts = [("alphaLc", 'a'), ("alphaUc", 'A'), ("romanLc", 'i'), ("romanUc", 'I')];
    let first =
        firsts.iter().find(|(name, _)| scheme.starts_with(name)).map_or('1', |found| found.1);
    format!("{}.", markdown::numeral(number, first))
}

fn cell_text(part: &Part, cell: Node) -> String {
    match (cell.flag("vMerge"), cell.flag("hMerge")) {
        (true, _) => AS_ABOVE.to_owned(),
        (_, true) => AS_ON_THE_LEFT.to_owned(),
        _ => plain(part, cell),
    }
}

fn plain(part: &Part, body: Node) -> String {
    body.within("p").map(|paragraph| line(part, paragraph)).collect::<Vec<_>>().join("\n")
}

fn line(part: &Part, paragraph: Node) -> String {
    let mut line = String::new();
    for node in paragraph.children() {
        match node.name() {
            "r" | "fld" => {
                let text = node.child("t").and_then(|text| text.text()).unwrap_or_default();
                let address =
                    node.at(&["rPr", "hlinkClick"]).and_then(|link| part.target(link, "id"));
                markdown::push_run(
                    &mut line,
                    &markdown::link(text, address),
                    node.child("rPr").map(mark).unwrap_or_default(),
                );
            }
            "br" => line.push('\n'),
            "m" => line.extend(node.children().map(math::text)),
            "AlternateContent" => line.extend(node.child("Choice").map(|it| self::line(part, it))),
            _ => {}
        }
    }
    line
}

fn mark(properties: Node) -> Mark {
    let rise = properties.get("baseline").map(|rise| rise.trim_end_matches('%').parse::<i64>());
    let script = match rise {
        Some(Ok(1..)) => Script::Raised,
        Some(Ok(..=-1)) => Script::Lowered,
        _ => Script::Level,
    };
    Mark { script, is_struck: properties.get("strike").is_some_and(|how| how != "noStrike") }
}
