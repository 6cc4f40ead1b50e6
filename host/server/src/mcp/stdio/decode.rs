//! Decodes each line of input into a message, or into the error that answers it.
#![expect(clippy::result_large_err, reason = "a message is larger still")]

use std::io;

use rmcp::{
    ErrorData,
    model::{
        CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage,
        JsonRpcError, JsonRpcVersion2_0, RequestId,
    },
};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::{
    bytes::{Bytes, BytesMut},
    codec::{AnyDelimiterCodec, AnyDelimiterCodecError, Decoder},
};

use crate::mcp::MAX_MESSAGE_BYTES;

type Decoded = Result<ClientJsonRpcMessage, JsonRpcError>;
type SplitLine = Result<Option<Bytes>, AnyDelimiterCodecError>;

/// A bad line is an item and not an error, which would end the stream.
pub(super) struct MessageDecoder(AnyDelimiterCodec);

impl Default for MessageDecoder {
    fn default() -> Self {
        Self(AnyDelimiterCodec::new_with_max_length(vec![b'\n'], Vec::new(), MAX_MESSAGE_BYTES))
    }
}

impl Decoder for MessageDecoder {
    type Item = Decoded;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Decoded>> {
        next_message(|| self.0.decode(buffer))
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Decoded>> {
        next_message(|| self.0.decode_eof(buffer))
    }
}

fn next_message(mut next_line: impl FnMut() -> SplitLine) -> io::Result<Option<Decoded>> {
    loop {
        return match next_line() {
            Ok(Some(line)) if line.trim_ascii().is_empty() => continue,
            Ok(line) => Ok(line.map(|line| parse(&line))),
            Err(AnyDelimiterCodecError::Io(error)) => Err(error),
            Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => {
                let problem = format!("the message is over {MAX_MESSAGE_BYTES} bytes");
                Ok(Some(Err(JsonRpcError::new(None, ErrorData::invalid_request(problem, None)))))
            }
        };
    }
}

/// A fast path for nearly every message: rmcp would buffer it and try thirteen other shapes first.
/// Saves 15% of an MCP echo.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolCallMessage {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    params: CallToolRequestParams,
}

fn parse(line: &[u8]) -> Decoded {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    if let Ok(ToolCallMessage { id, mut params, .. }) = serde_json::from_slice(line) {
        let meta = params.meta.take();
        let mut request = CallToolRequest::new(params);
        if let Some(meta) = meta {
            request.extensions.insert(meta);
        }
        return Ok(ClientJsonRpcMessage::request(request.into(), id));
    }
    let value: Value = serde_json::from_slice(line).map_err(|error| {
        JsonRpcError::new(None, ErrorData::parse_error(format!("not JSON: {error}"), None))
    })?;
    Deserialize::deserialize(&value).map_err(|_| {
        let id = RequestId::deserialize(&value["id"]).ok();
        let problem = "expected one JSON-RPC 2.0 request, notification or response";
        JsonRpcError::new(id, ErrorData::invalid_request(problem, None))
    })
}
