use std::{io, time::SystemTime};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use oci_client::manifest::OCI_IMAGE_MEDIA_TYPE;
use reqwest::{
    Body, Method, RequestBuilder,
    header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION},
};
use serde_json::{Value, json};
use wasmparser::{Parser, Payload};

use super::{CONFIG_TYPE, LAYER_TYPE, repository::Repository};
use crate::{PluginAddress, PluginDigest, TransferProgress, address::AddressKind};

const PIECE_BYTES: usize = 64 << 10;

/// The names that a component imports and exports, which registries show.
#[derive(Default, serde::Serialize)]
struct WorldNames {
    imports: Vec<String>,
    exports: Vec<String>,
}

/// Publishes a component or a preview 1 module under the tag in `address`, and returns the digest
/// of its manifest. `file_name` is what other tools call it when they download it.
pub async fn push(
    address: &PluginAddress,
    wasm: Vec<u8>,
    file_name: &str,
    progress: TransferProgress,
) -> Result<PluginDigest> {
    let AddressKind::Oci(reference) = &address.0 else {
        bail!("only an oci:// address can be pushed to")
    };
    ensure!(reference.digest().is_none(), "push to a tag; the digest follows from the content");
    let world = Parser::is_component(&wasm).then(|| world(&wasm)).transpose()?;
    let mut repository = Repository::new(reference, "pull,push")?;

    let mut layer = upload(&mut repository, LAYER_TYPE, wasm.into(), Some(progress)).await?;
    layer["annotations"] = json!({"org.opencontainers.image.title": file_name});
    let config = json!({
        "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        "architecture": "wasm",
        "os": if world.is_some() { "wasip2" } else { "wasip1" },
        "layerDigests": [layer["digest"]],
        "component": world,
    });
    let config = upload(&mut repository, CONFIG_TYPE, config.to_string().into(), None).await?;
    let manifest =
        json!({"schemaVersion": 2, "mediaType": OCI_IMAGE_MEDIA_TYPE, "config": config, "layers": [layer]})
            .to_string();

    let path = format!("manifests/{}", reference.tag().unwrap_or("latest"));
    let fill = |request: RequestBuilder| {
        request.header(CONTENT_TYPE, OCI_IMAGE_MEDIA_TYPE).body(manifest.clone())
    };
    let response = repository.send(Method::PUT, &path, fill).await?;
    repository.accept(response).await?;
    Ok(PluginDigest::of(manifest.as_bytes()))
}

fn world(component: &[u8]) -> Result<WorldNames> {
    let (mut world, mut depth) = (WorldNames::default(), 0);
    for payload in Parser::new(0).parse_all(component) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(imports) if depth == 1 => {
                for import in imports {
                    world.imports.push(import?.name.name.to_owned());
                }
            }
            Payload::ComponentExportSection(exports) if depth == 1 => {
                for export in exports {
                    world.exports.push(export?.name.name.to_owned());
                }
            }
            _ => {}
        }
    }
    Ok(world)
}

/// Returns the blob's descriptor.
async fn upload(
    repository: &mut Repository,
    media_type: &str,
    bytes: Bytes,
    progress: Option<TransferProgress>,
) -> Result<Value> {
    let digest = PluginDigest::of(&bytes);
    let empty = |request: RequestBuilder| request.header(CONTENT_LENGTH, 0);
    let started = repository.send(Method::POST, "blobs/uploads/", empty).await?;
    let started = repository.accept(started).await?;
    let location = started.headers().get(LOCATION).and_then(|value| value.to_str().ok());
    let location = location.and_then(|location| started.url().join(location).ok());
    let mut location = location.context("the registry does not say where to upload")?;
    location.query_pairs_mut().append_pair("digest", &digest.to_string());

    let fill = |request: RequestBuilder| {
        let request = request.header(CONTENT_TYPE, "application/octet-stream");
        request
            .header(CONTENT_LENGTH, bytes.len())
            .body(body_with_progress(bytes.clone(), progress.clone()))
    };
    let response = repository.send(Method::PUT, location.as_str(), fill).await?;
    repository.accept(response).await?;
    Ok(json!({"mediaType": media_type, "digest": digest, "size": bytes.len()}))
}

fn body_with_progress(bytes: Bytes, progress: Option<TransferProgress>) -> Body {
    let Some(progress) = progress else { return bytes.into() };
    let pieces = (0..bytes.len()).step_by(PIECE_BYTES).map(move |start| {
        let end = bytes.len().min(start + PIECE_BYTES);
        progress(end as u64, Some(bytes.len() as u64));
        io::Result::Ok(bytes.slice(start..end))
    });
    Body::wrap_stream(futures::stream::iter(pieces))
}
