//! Answers a registry's challenge with the user's Docker login.

use anyhow::{Context, Result, bail};
use docker_credential::{CredentialRetrievalError as Missing, DockerCredential};
use http_auth::ChallengeRef;
use reqwest::{Method, RequestBuilder, header::CONTENT_TYPE};
use serde::Deserialize;
use url::{Url, form_urlencoded};

use crate::http::{self, HttpClients};

/// The name under which Docker keeps the login for Docker Hub.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

pub(super) struct DockerLogin {
    registry: String,
    /// A public repository needs none, so its absence matters only once the registry refuses.
    credential: Result<DockerCredential, Missing>,
}

/// What goes with each request to the registry.
pub(super) enum Authorization {
    Token(String),
    Password(String, String),
}

#[derive(Deserialize)]
struct TokenResponse {
    token: Option<String>,
    access_token: Option<String>,
}

impl Authorization {
    pub fn add_to(&self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::Token(token) => request.bearer_auth(token),
            Self::Password(user, password) => request.basic_auth(user, Some(password)),
        }
    }
}

impl DockerLogin {
    /// Reads Docker's `config.json`, and runs the credential helper that it names.
    pub async fn find(registry: &str) -> Result<Self> {
        let server = if registry == "docker.io" { DOCKER_HUB } else { registry }.to_owned();
        let read = move || docker_credential::get_credential(&server);
        Ok(Self {
            registry: registry.to_owned(),
            credential: tokio::task::spawn_blocking(read).await?,
        })
    }

    /// `challenge` is the `WWW-Authenticate` header that came from `registry`.
    pub async fn answer(
        &self,
        http: &HttpClients,
        registry: &Url,
        challenge: &str,
        scope: &str,
    ) -> Result<Authorization> {
        let challenges = http_auth::parse_challenges(challenge).unwrap_or_default();
        match (
            challenges.iter().find(|one| one.scheme.eq_ignore_ascii_case("bearer")),
            &self.credential,
        ) {
            (Some(bearer), _) => {
                self.token(http, registry, bearer, scope).await.map(Authorization::Token)
            }
            (None, Ok(DockerCredential::UsernamePassword(user, password))) => {
                Ok(Authorization::Password(user.clone(), password.clone()))
            }
            (None, _) => bail!(self.refused()),
        }
    }

    async fn token(
        &self,
        http: &HttpClients,
        registry: &Url,
        bearer: &ChallengeRef<'_>,
        scope: &str,
    ) -> Result<String> {
        let parameter = |name: &str| {
            let found = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").and_then(|realm| Url::parse(&realm).ok());
        let mut realm =
            realm.context("the registry asks for a token, but does not say where to get one")?;
        let service = parameter("service");
        let fields =
            service.as_deref().map(|name| ("service", name)).into_iter().chain([("scope", scope)]);
        let request = if let Ok(DockerCredential::IdentityToken(token)) = &self.credential {
            let grant = [
                ("grant_type", "refresh_token"),
                ("client_id", "paddock"),
                ("refresh_token", token),
            ];
            let form = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(fields.chain(grant))
                .finish();
            let request = http.request(Method::POST, Some(registry), &realm)?;
            request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
        } else {
            realm.query_pairs_mut().extend_pairs(fields);
            let request = http.request(Method::GET, Some(registry), &realm)?;
            match &self.credential {
                Ok(DockerCredential::UsernamePassword(user, password)) => {
                    request.basic_auth(user, Some(password))
                }
                _ => request,
            }
        };
        let response =
            http::send(request).await.context("cannot reach the registry's token service")?;
        match response.status() {
            status if status.is_success() => {}
            status if matches!(status.as_u16(), 400 | 401 | 403) => bail!(self.refused()),
            status => bail!("the registry's token service answered {status}"),
        }
        let tokens = serde_json::from_slice::<TokenResponse>(&http::document(response).await?).ok();
        let token = tokens.and_then(|tokens| tokens.token.or(tokens.access_token));
        token.context("the registry's token service sent no token")
    }

    /// Why the registry said no, and what to do about it.
    pub fn refused(&self) -> String {
        let registry = &self.registry;
        let cause = match &self.credential {
            Ok(_) => "refused your Docker login, or has no such repository".to_owned(),
            Err(
                Missing::NoCredentialConfigured
                | Missing::ConfigNotFound
                | Missing::ConfigReadError,
            ) => "wants a login, or has no such repository".to_owned(),
            // What a helper printed is left out: it may hold the secret.
            Err(Missing::HelperFailure { helper, .. }) => {
                format!("wants a login, and {helper} gave none")
            }
            Err(error) => format!("wants a login, and yours cannot be read ({error})"),
        };
        format!("{registry} {cause}\n  to log in: docker login {registry}")
    }
}
