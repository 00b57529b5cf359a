//! Serves the web console, whose files are compiled into the binary.

use axum::Router;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::{StatusCode, header};

/// Only the console's own files may load, and no string can become markup or script.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../console/", $name)))),*]
    };
}

static FILES: &[(&str, &str)] = embed![
    "api/client.js",
    "api/stream.js",
    "api/waiting.js",
    "app/alerts.js",
    "app/router.js",
    "app/shell.js",
    "app/sign-in.js",
    "app/theme.js",
    "app/titles.js",
    "icon.svg",
    "index.html",
    "lib/dom.js",
    "lib/format.js",
    "lib/tasks.js",
    "main.js",
    "markdown/blocks.js",
    "markdown/inline.js",
    "markdown/render.js",
    "pages/approvals.js",
    "pages/chat.js",
    "pages/notifications.js",
    "pages/overview.js",
    "pages/run.js",
    "pages/runs.js",
    "pages/schedules.js",
    "pages/session.js",
    "pages/sessions.js",
    "pages/workflows.js",
    "run/gate.js",
    "styles/base.css",
    "styles/controls.css",
    "styles/pages.css",
    "styles/parts.css",
    "styles/shell.css",
    "styles/transcript.css",
    "transcript/tool.js",
    "transcript/turns.js",
    "transcript/view.js",
    "ui/approval.js",
    "ui/buttons.js",
    "ui/code.js",
    "ui/composer.js",
    "ui/fields.js",
    "ui/icons.js",
    "ui/layout.js",
    "ui/live.js",
    "ui/question.js",
    "ui/status.js",
    "ui/target.js",
    "ui/toast.js",
    "workflow/graph.js",
    "workflow/layout.js",
];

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
    let Some(&(_, content)) = FILES.iter().find(|(embedded, _)| *embedded == name) else {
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
    (headers, content).into_response()
}
