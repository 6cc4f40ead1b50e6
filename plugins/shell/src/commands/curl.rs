//! `curl` and `wget`, through the host and so under the `network` grant.

use std::io::Read;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use url::{Url, form_urlencoded};

use super::compress::unpack;
use crate::call::{About, Call, Done};
use crate::fs;
use crate::host::{HttpRequest, HttpResponse};
use crate::options::{Known, Options};

pub const CURL: Known = "s|silent S|show-error L|location f|fail fail-with-body o|output= \
    O|remote-name X|request= H|header= d|data|data-ascii= data-raw= data-binary= data-urlencode= \
    json= T|upload-file= G|get I|head i|include D|dump-header= w|write-out= u|user= \
    A|user-agent= e|referer= b|cookie= url= compressed create-dirs g|globoff N|no-buffer \
    no-progress-meter m|max-time= connect-timeout= retry= max-redirs=";
pub const WGET: Known = "q|quiet O|output-document= P|directory-prefix= header= U|user-agent= \
    T|timeout= t|tries=";

/// The statuses after which `--retry` tries again.
const TRANSIENT: [u16; 6] = [408, 429, 500, 502, 503, 504];

#[derive(Clone)]
struct Request {
    method: String,
    url: Url,
    headers: Vec<(String, String)>,
    body: Option<Vec<u8>>,
    deadline: Option<Instant>,
}

struct Fetched {
    status: u16,
    /// The status line and headers of each response, redirects too.
    heads: String,
    content_type: String,
    body: Vec<u8>,
}

fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers
        .iter()
        .find(|(found, _)| found.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.as_str())
}

impl Request {
    fn new<'a>(address: &str, headers: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        let full =
            if address.contains("://") { address.into() } else { format!("http://{address}") };
        let headers = headers.map(|line| {
            let (name, value) =
                line.split_once(':').ok_or_else(|| format!("the header '{line}' has no colon"))?;
            Ok((name.trim().to_owned(), value.trim().to_owned()))
        });
        let headers = headers.collect::<Result<_, String>>()?;
        Ok(Self {
            method: "GET".into(),
            url: Url::parse(&full).about(address)?,
            headers,
            body: None,
            deadline: None,
        })
    }

    fn default_header(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value.filter(|_| header(&self.headers, name).is_none()) {
            self.headers.push((name.into(), value.into()));
        }
    }

    fn file_name(&self) -> &str {
        Some(fs::base_name(self.url.path())).filter(|name| !name.is_empty()).unwrap_or("index.html")
    }

    /// Gives it `seconds` from now, or less if a `timeout` command ends sooner. Zero is no limit.
    fn limit_time(&mut self, seconds: Option<f64>) {
        let own =
            seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).filter(|it| !it.is_zero());
        let time = own.into_iter().chain(bashkit::deadline::time_left()).min();
        self.deadline = time.and_then(|time| Instant::now().checked_add(time));
    }

    fn has_timed_out(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= Instant::now())
    }

    fn fetch(&mut self, call: &Call, mut redirects: Option<u32>) -> Result<Fetched, String> {
        self.default_header("user-agent", Some("curl/8 (Paddock)"));
        self.default_header("accept", Some("*/*"));
        self.headers.retain(|(_, value)| !value.is_empty());
        let mut heads = String::new();
        loop {
            let Self { method, url, headers, body, deadline } = &*self;
            let (body, deadline) = (body.as_deref(), *deadline);
            let request = HttpRequest { method, url, headers, body, deadline };
            let HttpResponse { status, headers, body: mut reader } = call.host.send(request)?;
            heads += &format!("HTTP/1.1 {status}\r\n");
            heads.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
            heads += "\r\n";
            let location = header(&headers, "location").filter(|_| (300..400).contains(&status));
            let Some((location, left)) = location.zip(redirects) else {
                let mut body = Vec::new();
                reader.read_to_end(&mut body).about("the response broke off")?;
                let content_type = header(&headers, "content-type").unwrap_or_default().into();
                return Ok(Fetched { status, heads, content_type, body });
            };
            redirects = Some(left.checked_sub(1).ok_or("too many redirects")?);
            let next = self.url.join(location).about(location)?;
            if next.origin() != self.url.origin() {
                let is_secret =
                    |name: &str| ["authorization", "cookie"].contains(&&*name.to_lowercase());
                self.headers.retain(|(name, _)| !is_secret(name));
            }
            if status == 303 && self.method != "HEAD" || status < 303 && self.method == "POST" {
                (self.method, self.body) = ("GET".into(), None);
            }
            self.url = next;
        }
    }
}

/// What `-d` and its relatives give, joined.
async fn data(call: &Call<'_>, options: &Options) -> Result<Option<Vec<u8>>, String> {
    let encode = |bytes: &[u8]| form_urlencoded::byte_serialize(bytes).collect::<String>();
    let mut parts = Vec::new();
    for (option, value) in &options.given {
        parts.push(match (*option, value.strip_prefix('@')) {
            ("d", Some(file)) => {
                call.read(file).await?.into_iter().filter(|byte| !b"\r\n".contains(byte)).collect()
            }
            ("data-binary" | "json", Some(file)) => call.read(file).await?,
            ("T", _) => call.read(value).await?,
            ("d" | "data-raw" | "data-binary" | "json", _) => {
                bashkit::text_to_bytes(value).into_owned()
            }
            ("data-urlencode", _) => {
                let (name, content) = match (value.split_once('='), value.split_once('@')) {
                    (Some((name, text)), _) => (name, text.into()),
                    (_, Some((name, file))) => (name, call.read(file).await?),
                    _ => ("", value.as_str().into()),
                };
                [name, if name.is_empty() { "" } else { "=" }, &encode(&content)].concat().into()
            }
            _ => continue,
        });
    }
    Ok((!parts.is_empty()).then(|| parts.join(&b'&')))
}

fn curl_request(
    address: &str,
    options: &Options,
    data: Option<Vec<u8>>,
) -> Result<Request, String> {
    let mut request = Request::new(address, options.values("H"))?;
    if let Some(data) = data.as_ref().filter(|_| options.has("G")) {
        let earlier = request.url.query().map(|query| format!("{query}&")).unwrap_or_default();
        request.url.set_query(Some(&(earlier + &String::from_utf8_lossy(data))));
    } else if data.is_some() {
        let json = options.has("json").then_some("application/json");
        let form = (!options.has("T")).then_some("application/x-www-form-urlencoded");
        request.default_header("content-type", json.or(form));
        request.default_header("accept", json);
        (request.method, request.body) =
            (if options.has("T") { "PUT" } else { "POST" }.into(), data);
    }
    if let Some(method) = options.value("X").or(options.has("I").then_some("HEAD")) {
        request.method = method.into();
    }
    let basic = options.value("u").map(|user| format!("Basic {}", BASE64_STANDARD.encode(user)));
    request.default_header("authorization", basic.as_deref());
    request.default_header("accept-encoding", options.has("compressed").then_some("gzip"));
    for (option, name) in [("A", "user-agent"), ("e", "referer"), ("b", "cookie")] {
        request.default_header(name, options.value(option));
    }
    match options.value("b") {
        Some(cookie) if !cookie.contains('=') => Err("-b takes NAME=VALUE here, not a file".into()),
        _ => Ok(request),
    }
}

/// As curl does, it waits a second before the first retry, and twice as long before each next one.
async fn fetch_retrying(
    call: &Call<'_>,
    request: &mut Request,
    redirects: Option<u32>,
    seconds: Option<f64>,
    retries: u32,
) -> Result<Fetched, String> {
    let mut failures = 0;
    loop {
        // Following a redirect changes the request.
        let retry = (failures < retries).then(|| request.clone());
        request.limit_time(seconds);
        let fetched = request.fetch(call, redirects);
        bashkit::deadline::stop_if_passed().await;
        let is_transient = match &fetched {
            Ok(fetched) => TRANSIENT.contains(&fetched.status),
            Err(_) => request.has_timed_out(),
        };
        let Some(retry) = retry.filter(|_| is_transient) else { return fetched };
        tokio::time::sleep(Duration::from_secs(1 << failures.min(9))).await;
        (*request, failures) = (retry, failures + 1);
    }
}

pub async fn curl(call: &mut Call<'_>, options: Options) -> Done {
    let addresses: Vec<_> =
        options.operands.iter().map(String::as_str).chain(options.values("url")).collect();
    if addresses.is_empty() {
        return Err("no URL given".into());
    }
    // Before anything is sent, since that cannot be taken back.
    write_out(options.value("w").unwrap_or(""), |_| String::new())?;
    let redirects = options.has("L").then_some(options.number("max-redirs")?.unwrap_or(50));
    let (seconds, retries) = (options.number("m")?, options.number("retry")?.unwrap_or(0));
    let (data, mut outputs) = (data(call, &options).await?, options.values("o"));
    for address in addresses {
        let mut request = curl_request(address, &options, data.clone())?;
        let output = outputs
            .next()
            .map(str::to_owned)
            .or_else(|| options.has("O").then(|| request.file_name().into()));
        let fetched = fetch_retrying(call, &mut request, redirects, seconds, retries).await;
        call.failure_status = if request.has_timed_out() { 28 } else { 7 };
        let Some(mut fetched) = call.check(fetched).await? else { continue };
        if options.has("compressed") && fetched.heads.contains("content-encoding: gzip") {
            unpack(std::mem::take(&mut fetched.body))?.0.read_to_end(&mut fetched.body)?;
        }
        let Fetched { status, heads, content_type, body } = fetched;
        let has_failed = status >= 400 && (options.has("f") || options.has("fail-with-body"));
        call.failure_status = 23;
        if let Some(name) = options.value("D") {
            save(call, Some(name), heads.as_bytes()).await?;
        }
        if !(has_failed && options.has("f")) {
            if let Some(name) = output.as_ref().filter(|_| options.has("create-dirs")) {
                fs::create_parents(&call.path(name)).about(name)?;
            }
            let shown = if options.has("i") || options.has("I") { heads.as_bytes() } else { &[] };
            save(call, output.as_deref(), &[shown, &body].concat()).await?;
        }
        let report = write_out(options.value("w").unwrap_or(""), |index| {
            [
                status.to_string(),
                status.to_string(),
                request.url.to_string(),
                content_type.clone(),
                body.len().to_string(),
            ][index]
                .clone()
        })?;
        write!(call, "{report}");
        if has_failed {
            call.failure_status = 22;
            call.fail(format!("(22) The requested URL returned error: {status}")).await?;
        }
    }
    Ok(())
}

const VARIABLES: [&str; 5] =
    ["http_code", "response_code", "url_effective", "content_type", "size_download"];

/// Fills in `-w`. `value` is given an index into `VARIABLES`.
fn write_out(format: &str, value: impl Fn(usize) -> String) -> Result<String, String> {
    let format = format.replace(r"\n", "\n").replace(r"\t", "\t");
    let mut parts = format.split("%{");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}').unwrap_or((part, ""));
        let index = VARIABLES.iter().position(|known| *known == name);
        text += &value(index.ok_or_else(|| format!("-w knows only {}", VARIABLES.join(", ")))?);
        text += rest;
    }
    Ok(text)
}

async fn save(call: &mut Call<'_>, name: Option<&str>, bytes: &[u8]) -> Done {
    match name {
        None | Some("-") => call.send(bytes).await,
        Some(name) => call.write(name, bytes, false).await,
    }
}

pub async fn wget(call: &mut Call<'_>, options: Options) -> Done {
    let [address] = options.operands.as_slice() else { return Err("give one URL".into()) };
    let mut request = Request::new(address, options.values("header"))?;
    request.default_header("user-agent", options.value("U"));
    let default = fs::join(options.value("P").unwrap_or(""), request.file_name());
    if !options.has("O") && fs::stat(&call.path(&default), false).is_ok() {
        return Err(format!("{default} already exists: -O names the file to write").into());
    }
    call.failure_status = 4;
    let fetched = fetch_retrying(call, &mut request, Some(20), options.number("T")?, 0).await?;
    if fetched.status >= 400 {
        call.failure_status = 8;
        return Err(format!("{address}: ERROR {}", fetched.status).into());
    }
    if !options.has("O") {
        fs::create_parents(&call.path(&default)).about(&default)?;
    }
    save(call, Some(options.value("O").unwrap_or(&default)), &fetched.body).await
}
