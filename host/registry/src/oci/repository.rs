//! Requests to one repository of a registry.

use anyhow::{Context, Result, bail};
use oci_client::{Reference, errors::OciEnvelope};
use reqwest::{Method, RequestBuilder, Response, StatusCode, header::WWW_AUTHENTICATE};
use url::Url;

use super::login::{Authorization, DockerLogin};
use crate::http::{self, HttpClients};

pub(super) struct Repository {
    http: HttpClients,
    registry: String,
    /// `…/v2/NAME/`
    base: Url,
    scope: String,
    login: Option<DockerLogin>,
    authorization: Option<Authorization>,
}

impl Repository {
    /// `actions` is what a token must allow: `pull`, or `pull,push`.
    pub fn new(reference: &Reference, actions: &str) -> Result<Self> {
        let (host, name) = (reference.resolve_registry(), reference.repository());
        let with = |scheme| {
            Url::parse(&format!("{scheme}://{host}/v2/{name}/"))
                .with_context(|| format!("{host} is not a host"))
        };
        let plain = with("http")?;
        Ok(Self {
            http: HttpClients::default(),
            registry: reference.registry().to_owned(),
            base: if paddock_grants::is_loopback(&plain) { plain } else { with("https")? },
            scope: format!("repository:{name}:{actions}"),
            login: None,
            authorization: None,
        })
    }

    /// Sends a request to `path`, and again with a login if the registry asks for one.
    pub async fn send(
        &mut self,
        method: Method,
        path: &str,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response> {
        let url = self.base.join(path)?;
        let response = http::send(fill(self.request(method.clone(), &url)?)).await?;
        // Only the registry itself may say where the login goes, not a host that it redirects to.
        if response.status() != StatusCode::UNAUTHORIZED || !self.is_own(response.url()) {
            return Ok(response);
        }
        let challenges = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let challenge =
            challenges.filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join(", ");
        let login = match &mut self.login {
            Some(login) => login,
            none => none.insert(DockerLogin::find(&self.registry).await?),
        };
        self.authorization =
            Some(login.answer(&self.http, &self.base, &challenge, &self.scope).await?);
        http::send(fill(self.request(method, &url)?)).await
    }

    fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder> {
        let request = self.http.request(method, Some(&self.base), url)?;
        Ok(match &self.authorization {
            Some(authorization) if self.is_own(url) => authorization.add_to(request),
            _ => request,
        })
    }

    fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.base.origin()
    }

    /// The response if it is a success, else the registry's reason.
    pub async fn accept(&self, response: Response) -> Result<Response> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if let (401 | 403, Some(login)) = (status.as_u16(), &self.login) {
            bail!(login.refused());
        }
        let body = http::document(response).await.unwrap_or_default();
        let errors = serde_json::from_slice::<OciEnvelope>(&body).map(|envelope| envelope.errors);
        match errors.unwrap_or_default().first() {
            Some(error) => bail!("the registry answered {status}: {:.300}", error.message),
            None => bail!("the registry answered {status}"),
        }
    }
}
