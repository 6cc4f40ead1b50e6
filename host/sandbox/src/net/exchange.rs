//! One request, from the guest's hand to the response that it may read.

use std::sync::Arc;

use paddock_grants::{CallGrant, Denial, Reach};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody};

use super::{
    Secrets,
    blank::Blanker,
    body::{self, Meter},
    clients::Clients,
    failure::Failure,
    request, secrets,
};
use crate::{Limits, report::Report};

/// What the requests of one call share.
pub(super) struct Session {
    pub meter: Arc<Meter>,
    clients: Arc<Clients>,
    grant: CallGrant,
    secrets: Secrets,
    report: Report,
}

/// A request that the grant allows by name.
pub(super) struct Admitted {
    request: reqwest::Request,
    reach: Reach,
    /// Present if the request carries a secret.
    blanker: Option<Blanker>,
}

impl Session {
    pub fn new(
        clients: Arc<Clients>,
        grant: CallGrant,
        limits: &Limits,
        secrets: Secrets,
        report: Report,
    ) -> Self {
        let meter = Arc::new(Meter::new(limits, report.clone()));
        Self { meter, clients, grant, secrets, report }
    }

    pub fn admit(&self, request: http::Request<WasiBody>) -> Result<Admitted, Error> {
        self.meter.count_request()?;
        let mut request = request::convert(request.map(|body| body::upload(body, &self.meter)))?;
        let has_secret = self.secrets.are_for(request.url());
        let reach = request::check(&self.grant, &request, has_secret).map_err(|d| self.deny(d))?;
        let blanker = has_secret.then(|| self.secrets.add_to(&mut request));
        Ok(Admitted { request, reach, blanker })
    }

    pub async fn send(
        &self,
        Admitted { request, reach, blanker }: Admitted,
        options: RequestOptions,
    ) -> Result<http::Response<WasiBody>, Error> {
        let (method, url) = (request.method().clone(), request.url().clone());
        let sending = self.clients.send(request, reach);
        // The client does not tell when it has connected, so the two waits are one.
        let sent = match options.first_byte_timeout {
            None => sending.await,
            Some(wait) => {
                let wait = wait.saturating_add(options.connect_timeout.unwrap_or_default());
                tokio::time::timeout(wait, sending).await.or(Err(Error::ConnectionReadTimeout))?
            }
        };
        let response = sent.map_err(|failure| match failure {
            Failure::Private(address) => {
                let refusal = self.grant.check_address(method.as_str(), &url, address).err();
                refusal.map_or(Error::DestinationIpProhibited, |denial| self.deny(denial))
            }
            Failure::Other(error) => error,
        })?;
        self.report.visit(request::for_the_record(url));

        let (mut head, body) = http::Response::from(response).into_parts();
        if let Some(blanker) = &blanker {
            secrets::refuse_compressed(&head.headers)?;
            head.headers = blanker.headers(&head.headers);
        }
        let body = body::download(body, &self.meter, blanker, options.between_bytes_timeout);
        Ok(http::Response::from_parts(head, body))
    }

    fn deny(&self, denial: Denial) -> Error {
        self.report.deny(denial);
        Error::HttpRequestDenied
    }
}
