use wstd::http::{Body, Client, Error, Request};

wit_bindgen::generate!({ generate_all });

struct Plugin;

export!(Plugin);

impl Guest for Plugin {
    fn greet(name: String) -> String {
        format!("Hello, {name}!")
    }

    fn count_words(path: String) -> Result<u32, String> {
        let text = std::fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
        Ok(text.split_whitespace().count() as u32)
    }

    fn http_status(url: String) -> Result<u16, String> {
        wstd::runtime::block_on(get_status(&url)).map_err(|error| format!("{url}: {error:#}"))
    }
}

async fn get_status(url: &str) -> Result<u16, Error> {
    let request = Request::get(url).body(Body::empty())?;
    Ok(Client::new().send(request).await?.status().as_u16())
}
