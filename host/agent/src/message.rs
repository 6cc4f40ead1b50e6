use std::{io, ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::BodyId;

/// What a run knows of a text that its driver stores: enough to budget for it and compare it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    pub id: BodyId,
    pub bytes: usize,
}

impl Body {
    /// Measures `text`, which the driver stores as `id`.
    pub fn measure(id: BodyId, text: &str) -> Self {
        Self { id, bytes: text.len() }
    }
}

/// A driver's store of bodies.
pub trait Bodies {
    /// The whole text stored as `id`.
    fn load(&self, id: BodyId) -> io::Result<Arc<str>>;
}

/// The content of a message: the run's own words, and parts of stored bodies.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text(Vec<Piece>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Piece {
    Inline(Arc<str>),
    Stored(BodyId, Range<usize>),
}

impl Text {
    /// The words themselves.
    pub fn resolve(&self, bodies: &dyn Bodies) -> io::Result<String> {
        let mut text = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Inline(words) => text.push_str(words),
                Piece::Stored(id, range) => {
                    let body = bodies.load(*id)?;
                    let start = body.floor_char_boundary(range.start);
                    text.push_str(&body[start..body.floor_char_boundary(range.end)]);
                }
            }
        }
        Ok(text)
    }
}

impl From<&str> for Text {
    fn from(words: &str) -> Self {
        Self(vec![Piece::Inline(words.into())])
    }
}

impl From<&Body> for Text {
    fn from(body: &Body) -> Self {
        Self(vec![Piece::Stored(body.id, 0..body.bytes)])
    }
}

/// A call that a model asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's id, or one made up for it. Unique within the conversation.
    pub id: String,
    pub name: String,
    /// As the model wrote them, so perhaps not valid JSON.
    pub arguments: String,
}

/// One message of an agent's conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    System(Text),
    User(Text),
    Assistant {
        text: String,
        calls: Vec<ToolCall>,
        /// Reasoning and signatures that go back to the provider unchanged. Opaque to the run.
        reasoning: Option<Body>,
    },
    Tool {
        /// The [`ToolCall::id`] that this answers.
        call_id: String,
        name: String,
        content: Text,
        is_error: bool,
    },
}
