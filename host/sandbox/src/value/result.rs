//! From what a function returned to a tool's result.

use paddock_protocol::{Content, Part};

use super::{Data, Shape, content, to_json::to_json};

/// The result is larger than allowed.
pub(crate) struct TooLarge;

/// The function's value, or the error that it reported.
type ToolResult = Result<Content, String>;

pub(crate) fn render(
    returned: Option<(&Shape, Data)>,
    max_bytes: usize,
) -> Result<ToolResult, TooLarge> {
    let Some((Shape::Result(cases), Data::Case(case, value))) = returned else {
        return convert(returned, max_bytes);
    };
    let payload = cases[case].shape.as_ref().zip(value.map(|value| *value));
    match (case, payload) {
        (0, ok) => convert(ok, max_bytes),
        (_, None) => Ok(Err("the tool failed".to_owned())),
        (_, error) => Ok(convert(error, max_bytes)?.and_then(|error| Err(error.to_text()))),
    }
}

fn convert(value: Option<(&Shape, Data)>, max_bytes: usize) -> Result<ToolResult, TooLarge> {
    let content = match value {
        None => return Ok(Ok(Part::Json("null".to_owned()).into())),
        Some((_, Data::String(text))) => text.into(),
        Some((shape, value)) if content::is_content(shape) => match content::from_data(value) {
            Ok(content) => content,
            Err(cause) => return Ok(Err(format!("the tool returned malformed content: {cause}"))),
        },
        Some((shape, value)) => {
            Part::Json(to_json(shape, &value, max_bytes).ok_or(TooLarge)?).into()
        }
    };
    if Content::size(&content) > max_bytes { Err(TooLarge) } else { Ok(Ok(content)) }
}
