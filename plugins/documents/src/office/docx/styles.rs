//! Finds a property of a paragraph or a run: its own, or else its style's.

use std::collections::HashMap;
use std::iter::successors;

use roxmltree::Node;

use crate::office::LONGEST_STYLE_CHAIN;
use crate::office::markdown::{Mark, Script};
use crate::office::package::Element;

pub struct Styles<'a>(HashMap<&'a str, Node<'a, 'a>>);

impl<'a> Styles<'a> {
    pub fn new(root: Option<Node<'a, 'a>>) -> Self {
        let styles = root.into_iter().flat_map(|root| root.all("style"));
        Self(styles.filter_map(|style| Some((style.get("styleId")?, style))).collect())
    }

    /// The element itself, then its style, then the styles which that is based on.
    pub fn chain<'b>(&'b self, element: Node<'b, 'b>) -> impl Iterator<Item = Node<'b, 'b>> {
        let named = |id: Option<&str>| -> Option<Node<'b, 'b>> { self.0.get(id?).copied() };
        let style =
            named(element.value(&["pPr", "pStyle"]).or_else(|| element.value(&["rPr", "rStyle"])));
        let bases = successors(style, move |style| named(style.value(&["basedOn"])));
        [element].into_iter().chain(bases.take(LONGEST_STYLE_CHAIN))
    }

    /// From 1.
    pub fn heading_level(&self, paragraph: Node) -> Option<usize> {
        let stated = |source: Node| {
            let outline =
                source.value(&["pPr", "outlineLvl"]).and_then(|level| level.parse::<u8>().ok());
            outline
                .map(|level| usize::from(level) + 1)
                .or_else(|| level_by_name(source.value(&["name"])?))
        };
        let level = self.chain(paragraph).find_map(stated);
        // Word knows its own styles even if the file does not define them.
        level
            .or_else(|| level_by_name(paragraph.value(&["pPr", "pStyle"])?))
            .filter(|level| *level < 10)
    }

    /// A run's own, or else that of its style, or of its paragraph's style.
    fn run_property<'b>(&'b self, run: Node<'b, 'b>, name: &'static str) -> Option<Node<'b, 'b>> {
        let paragraph = run.ancestors().find(|node| node.name() == "p");
        let inherited = paragraph.into_iter().flat_map(|paragraph| self.chain(paragraph).skip(1));
        self.chain(run).chain(inherited).find_map(|source| source.at(&["rPr", name]))
    }

    pub fn is_on(&self, run: Node, property: &'static str) -> bool {
        let found = self.run_property(run, property);
        found.is_some_and(|found| !matches!(found.get("val"), Some("0" | "false" | "off")))
    }

    pub fn mark(&self, run: Node) -> Mark {
        let script = match self.run_property(run, "vertAlign").and_then(|it| it.get("val")) {
            Some("superscript") => Script::Raised,
            Some("subscript") => Script::Lowered,
            _ => Script::Level,
        };
        Mark { script, is_struck: self.is_on(run, "strike") || self.is_on(run, "dstrike") }
    }
}

fn level_by_name(style: &str) -> Option<usize> {
    match style.to_ascii_lowercase().as_str() {
        "title" => Some(1),
        name => name.strip_prefix("heading")?.trim().parse().ok(),
    }
}
