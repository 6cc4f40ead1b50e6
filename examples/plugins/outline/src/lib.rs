use pulldown_cmark::{Event, Parser, TagEnd};

wit_bindgen::generate!();

struct Plugin;

export!(Plugin);

impl Guest for Plugin {
    fn outline(path: String) -> Result<Vec<Heading>, String> {
        let text = std::fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
        let (mut headings, mut title) = (Vec::new(), String::new());
        for event in Parser::new(text.trim_start_matches('\u{FEFF}')) {
            match event {
                Event::Start(pulldown_cmark::Tag::Heading { .. }) => title.clear(),
                Event::Text(part) | Event::Code(part) => title += &part,
                Event::End(TagEnd::Heading(level)) => {
                    headings.push(Heading { level: level as u8, title: title.clone() });
                }
                _ => {}
            }
        }
        Ok(headings)
    }
}
