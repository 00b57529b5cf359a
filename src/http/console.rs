//! Serves the web console, whose files are compiled into the binary.

use axum::Router;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::{StatusCode, header};
use include_dir::{Dir, include_dir};

/// Only the console's own files may load, and no string can become markup or script.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// Cargo notices an edit to one of these, but not a new file alone.
static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/console");

/// The console's routes. They hold no data, so they need no token.
pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/", get(async || serve("index.html")))
        .route(
            "/console/{*name}",
            get(async |Path(name): Path<String>| serve(&name)),
        )
}

fn serve(name: &str) -> Response {
    let Some(file) = FILES.get_file(name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let media_type = mime_guess::from_path(name).first_or_text_plain();
    let content_type = format!("{media_type}; charset=utf-8");
    let headers = [
        (header::CONTENT_TYPE, content_type.as_str()),
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        // After an upgrade, no old module may run beside new ones.
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, file.contents()).into_response()
}
