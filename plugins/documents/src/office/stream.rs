//! Goes through an XML part that may be too large to hold as a tree, such as a sheet.

use std::io::{BufReader, Read};
use std::ops::ControlFlow;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::Result;
use crate::archive::Zip;
use crate::unpack::damaged;

/// Names are without their namespaces. An empty element opens and closes.
pub enum Step<'a> {
    Open(&'a str, Attributes<'a>),
    Text(&'a str),
    Close(&'a str),
}

#[derive(Clone, Copy)]
pub struct Attributes<'a>(&'a BytesStart<'a>);

impl Attributes<'_> {
    pub fn get(self, name: &str) -> Option<String> {
        let mut all = self.0.attributes();
        let found =
            all.with_checks(false).flatten().find(|it| it.key.local_name().as_ref() == name)?;
        Some(unescape(&found.value).ok()?.into_owned())
    }

    pub fn number(self, name: &str) -> Option<u32> {
        self.get(name)?.parse().ok()
    }
}

/// Whether a part has `word` anywhere. This spares most sheets a second parse.
pub fn mentions(zip: &mut Zip, path: &str, word: &str) -> Result<bool> {
    mentions_any(zip, path, &[word])
}

pub fn mentions_any(zip: &mut Zip, path: &str, words: &[&str]) -> Result<bool> {
    let Some(mut member) = zip.stream(path)? else { return Ok(false) };
    let longest = words.iter().map(|word| word.len()).max().unwrap_or(0);
    let mut window = Vec::new();
    loop {
        window.drain(..window.len().saturating_sub(longest));
        let length = member.by_ref().take(64 << 10).read_to_end(&mut window);
        if length.map_err(|error| damaged(path, error))? == 0 {
            return Ok(false);
        }
        if words.iter().any(|word| memchr::memmem::find(&window, word.as_bytes()).is_some()) {
            return Ok(true);
        }
    }
}

/// Visits all of a part, or nothing if it is missing.
pub fn each(zip: &mut Zip, path: &str, mut visit: impl FnMut(Step)) -> Result<()> {
    until(zip, path, &mut |step| {
        visit(step);
        ControlFlow::Continue(())
    })
}

pub fn until(
    zip: &mut Zip,
    path: &str,
    visit: &mut dyn FnMut(Step) -> ControlFlow<()>,
) -> Result<()> {
    let Some(member) = zip.stream(path)? else { return Ok(()) };
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(member));
    reader.config_mut().expand_empty_elements = true;
    // As lenient as the workbook library.
    reader.config_mut().check_end_names = false;
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        let flow = match event.map_err(|error| damaged("it", format!("{path}: {error}")))? {
            Event::Start(tag) => visit(Step::Open(tag.local_name().as_ref(), Attributes(&tag))),
            Event::End(tag) => visit(Step::Close(tag.local_name().as_ref())),
            Event::Text(text) => visit(Step::Text(&text.xml10_content())),
            Event::CData(text) => visit(Step::Text(&text)),
            Event::GeneralRef(name) => {
                visit(Step::Text(&unescape(&format!("&{};", &*name)).unwrap_or_default()))
            }
            Event::Eof => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        };
        if flow.is_break() {
            return Ok(());
        }
    }
}
