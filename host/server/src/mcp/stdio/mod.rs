//! One client on standard input and output.

mod decode;
mod streams;

use std::{future::ready, io, time::Duration};

use futures::{StreamExt, future::BoxFuture};
use paddock_runtime::CancellationToken;
use rmcp::{
    RoleServer, ServiceExt,
    model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage},
    service::ServerInitializeError,
    transport::Transport,
};
use tokio::{sync::mpsc, time::timeout};
use tokio_util::codec::FramedRead;

use self::{
    decode::MessageDecoder,
    streams::{StdinReader, StdoutWriter},
};
use super::{Server, clients::Connection};

/// How long calls may go on after the input has ended, for a script that pipes its requests in.
const GRACE_TIME: Duration = Duration::from_secs(3);

/// Replaces rmcp's own stdio transport, which goes through the blocking pool and reads lines of
/// any length.
struct StdioTransport {
    input: FramedRead<StdinReader, MessageDecoder>,
    lines: mpsc::UnboundedSender<Vec<u8>>,
    input_ended: CancellationToken,
    has_sent_request: bool,
}

impl Server {
    /// Serves until the client goes away or [`stop`](Self::stop) is called.
    pub fn serve_stdio(&self) -> BoxFuture<'_, anyhow::Result<()>> {
        // Otherwise its code would be generated in the caller's crate, which is built for size.
        Box::pin(self.serve_lines())
    }

    async fn serve_lines(&self) -> anyhow::Result<()> {
        let (input, output, _flags) = streams::open()?;
        let (lines, queued) = mpsc::unbounded_channel();
        let input_ended = CancellationToken::new();
        let transport = StdioTransport {
            input: FramedRead::new(input, MessageDecoder::default()),
            lines,
            input_ended: input_ended.clone(),
            has_sent_request: false,
        };
        // A spawned task is woken with no system call, which the runtime's main future is not.
        // Saves about 5% of an MCP echo.
        let writing = tokio::spawn(write_lines(queued, output));
        let session = async {
            match Connection::new(self.clone()).serve(transport).await {
                Ok(service) => drop(service.waiting().await?),
                Err(ServerInitializeError::ConnectionClosed(_)) => {}
                Err(error) => return Err(error.into()),
            }
            anyhow::Ok(())
        };
        let writing = async {
            let written = writing.await?;
            self.stop();
            match written {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                other => anyhow::Ok(other?),
            }
        };
        let stopped = async {
            let has_client_left = self.0.stop.run_until_cancelled(client_left(&input_ended)).await;
            self.shut_down().await;
            // A reader may still be taking the last answers.
            if has_client_left.is_some() {
                streams::output_closed().await;
            }
        };
        let served = tokio::select! {
            served = async { tokio::try_join!(session, writing) } => served.map(drop),
            () = stopped => Ok(()),
        };
        self.shut_down().await;
        served
    }
}

/// Ends [`GRACE_TIME`] after the input has ended, or as soon as nobody reads the output either.
async fn client_left(input_ended: &CancellationToken) {
    input_ended.cancelled().await;
    let _ = timeout(GRACE_TIME, streams::output_closed()).await;
}

async fn write_lines(
    mut lines: mpsc::UnboundedReceiver<Vec<u8>>,
    output: StdoutWriter,
) -> io::Result<()> {
    while let Some(line) = lines.recv().await {
        output.write_all(&line).await?;
    }
    Ok(())
}

impl StdioTransport {
    fn queue(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.lines.send(line).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_sent_request |= matches!(message, JsonRpcMessage::Request(_));
        ready(self.queue(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(Ok(decoded)) = self.input.next().await {
            match decoded {
                // rmcp would end the session over a stray answer before `initialize`.
                Ok(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))
                    if !self.has_sent_request => {}
                Ok(message) => return Some(message),
                Err(error) => drop(self.queue(&JsonRpcMessage::Error(error))),
            }
        }
        self.input_ended.cancel();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
