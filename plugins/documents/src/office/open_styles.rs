//! The styles of an OpenDocument file, as far as they raise, lower or strike out text.

use std::collections::HashMap;
use std::iter::successors;
use std::ops::ControlFlow;

use super::LONGEST_STYLE_CHAIN;
use super::markdown::{Mark, Script};
use super::stream::{self, Step};
use crate::Result;
use crate::archive::Zip;

/// `None` is what the style leaves to its parent, or to the text around.
#[derive(Default)]
struct Style {
    parent: Option<String>,
    script: Option<Script>,
    is_struck: Option<bool>,
}

pub struct OpenStyles(HashMap<String, Style>);

impl OpenStyles {
    pub fn read(zip: &mut Zip) -> Result<Self> {
        let mut styles = HashMap::new();
        // The automatic styles of the first are for page headers, and reuse the names of the second.
        for (path, end) in [("styles.xml", "automatic-styles"), ("content.xml", "body")] {
            let mut open: Option<(String, Style)> = None;
            stream::until(zip, path, &mut |step| {
                match (step, &mut open) {
                    (Step::Open(name, _), _) if name == end => return ControlFlow::Break(()),
                    (Step::Open("style", tag), _) => {
                        let style =
                            Style { parent: tag.get("parent-style-name"), ..Style::default() };
                        open = tag.get("name").map(|name| (name, style));
                    }
                    (Step::Open("text-properties", tag), Some((_, style))) => {
                        style.script = tag.get("text-position").as_deref().map(script);
                        style.is_struck = tag.get("text-line-through-style").map(|it| it != "none");
                    }
                    (Step::Close("style"), _) => styles.extend(open.take()),
                    _ => {}
                }
                ControlFlow::Continue(())
            })?;
        }
        Ok(Self(styles))
    }

    pub fn has_struck(&self) -> bool {
        self.0.values().any(|style| style.is_struck == Some(true))
    }

    /// The mark of text in the style `name`, inside text that has the mark `outer`.
    pub fn mark(&self, name: Option<&str>, outer: Mark) -> Mark {
        let named = |name: Option<&str>| self.0.get(name?);
        let chain = || {
            successors(named(name), |style| named(style.parent.as_deref()))
                .take(LONGEST_STYLE_CHAIN)
        };
        Mark {
            script: chain().find_map(|style| style.script).unwrap_or(outer.script),
            is_struck: chain().find_map(|style| style.is_struck).unwrap_or(outer.is_struck),
        }
    }
}

fn script(position: &str) -> Script {
    match position.split(' ').next().unwrap_or_default() {
        "0%" => Script::Level,
        rise if rise == "sub" || rise.starts_with('-') => Script::Lowered,
        _ => Script::Raised,
    }
}
