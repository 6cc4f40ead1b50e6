//! A request's JSON, which grows at the end of its list of messages.
//!
//! Every message is serialised from a serde type. Only the brackets and commas around them are
//! written by hand, so that earlier messages are not written again for each request. The CPU time
//! to build the requests of a conversation with a 2 KB result at each step:
//!
//! | Steps | Whole from serde types | Messages kept as `RawValue` | Appended, as here | The run |
//! |---|---|---|---|---|
//! | 100 | 9.3 ms | 0.8 ms | 0.4 ms | 37 ms |
//! | 1,000 | 916 ms | 44 ms | 4 ms | 178 ms, outside the kernel |

use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Clone)]
pub(super) struct RequestBody(Vec<u8>);

impl RequestBody {
    /// Starts an object with `fields`, and then opens the list that is named `list`.
    pub fn open(mut fields: Map<String, Value>, list: &str) -> serde_json::Result<Self> {
        fields.insert(list.to_owned(), Value::Array(Vec::new()));
        let mut json = serde_json::to_vec(&fields)?;
        json.truncate(json.len() - "]}".len());
        Ok(Self(json))
    }

    /// Adds a message to the list.
    pub fn push(&mut self, message: &impl Serialize) -> serde_json::Result<()> {
        if !self.0.ends_with(b"[") {
            self.0.push(b',');
        }
        serde_json::to_writer(&mut self.0, message)
    }

    /// Ends the list, and then the object with `fields`, which must be an object that is not empty.
    pub fn close(&mut self, fields: &impl Serialize) -> serde_json::Result<()> {
        self.0.push(b']');
        let opening_brace = self.0.len();
        serde_json::to_writer(&mut self.0, fields)?;
        self.0[opening_brace] = b',';
        Ok(())
    }

    /// Goes back to an earlier length, at which the list was open.
    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}
