//! Prometheus metrics. Labels come from small, fixed sets: never a session's id.

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use crate::app::App;
use crate::protocol::audit::Outcome;
use crate::protocol::owner::LinkState;
use crate::protocol::{TenantName, word};
use crate::tenant::Activity;

pub const METRICS_CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;

/// What adds up between scrapes. Everything else is read when it is asked for.
pub(super) struct Counters {
    requests: Family<Labels, Counter>,
    request_seconds: Family<Labels, Histogram>,
    turns: Family<Labels, Counter>,
    turn_seconds: Family<Labels, Histogram>,
    tokens: Family<Labels, Counter>,
    approvals: Family<Labels, Counter>,
    reloads: Counter,
}

impl Default for Counters {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            // From 1 ms to 16 s.
            request_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 8))
            }),
            turns: Family::default(),
            // From 1 s to about an hour.
            turn_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(1.0, 4.0, 7))
            }),
            tokens: Family::default(),
            approvals: Family::default(),
            reloads: Counter::default(),
        }
    }
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}

impl Counters {
    pub fn count(&self, activity: &Activity) {
        match activity {
            Activity::Request {
                tenant,
                method,
                error,
                took,
                ..
            } => {
                let outcome = word(Outcome::of(error.as_ref().map(|error| error.code)));
                let request = [
                    ("tenant", &**tenant),
                    ("method", method),
                    ("outcome", &outcome),
                ];
                self.requests.get_or_create(&labels(request)).inc();
                let seconds = self
                    .request_seconds
                    .get_or_create(&labels([("method", method)]));
                seconds.observe(took.as_secs_f64());
            }
            Activity::TurnEnded {
                tenant,
                agent,
                status,
                took,
                usage,
                ..
            } => {
                let (tenant, agent) = (("tenant", &**tenant), ("agent", &**agent));
                let turn = labels([tenant, agent, ("status", &word(status))]);
                self.turns.get_or_create(&turn).inc();
                self.turn_seconds
                    .get_or_create(&labels([agent]))
                    .observe(took.as_secs_f64());
                let counts = usage.map(|usage| {
                    [
                        ("input", usage.input_tokens),
                        ("output", usage.output_tokens),
                    ]
                });
                for (direction, count) in counts.into_iter().flatten() {
                    let tokens = labels([tenant, agent, ("direction", direction)]);
                    self.tokens.get_or_create(&tokens).inc_by(count);
                }
            }
            Activity::ApprovalWaiting { tenant, .. } => {
                self.approvals
                    .get_or_create(&labels([("tenant", tenant)]))
                    .inc();
            }
            Activity::Reloaded => _ = self.reloads.inc(),
            Activity::FormWaiting { .. } => {}
        }
    }

    fn register(&self, registry: &mut Registry) {
        registry.register("requests", "Requests answered", self.requests.clone());
        registry.register(
            "request_seconds",
            "Time to answer",
            self.request_seconds.clone(),
        );
        registry.register("turns", "Turns ended", self.turns.clone());
        registry.register(
            "turn_seconds",
            "Length of a turn",
            self.turn_seconds.clone(),
        );
        registry.register("tokens", "Tokens that agents reported", self.tokens.clone());
        registry.register("approvals", "Tool calls that asked", self.approvals.clone());
        registry.register("reloads", "Config files applied", self.reloads.clone());
    }
}

pub(super) fn render(counters: &Counters, app: &App) -> String {
    let mut registry = Registry::with_prefix("phonond");
    let version = Info::new(labels([("version", env!("CARGO_PKG_VERSION"))]));
    registry.register("build", "The daemon's version", version);
    counters.register(&mut registry);
    register_tenants(app, &mut registry);

    let tasks = tokio::runtime::Handle::current()
        .metrics()
        .num_alive_tasks();
    for (name, help, value) in [
        (
            "start_time_seconds",
            "When the daemon started",
            app.started_at.timestamp().as_second(),
        ),
        ("tasks", "Live tasks of the runtime", tasks as i64),
    ] {
        let gauge = Gauge::<i64>::default();
        gauge.set(value);
        registry.register(name, help, gauge);
    }
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = encode(&mut text, &registry);
    text
}

fn register_tenants(app: &App, registry: &mut Registry) {
    let [up, events, bytes, running, waiting] = [
        ("link_up", "Whether the link is connected"),
        ("backlog_events", "Events that have not reached the server"),
        ("backlog_bytes", "The size of those events"),
        ("running_turns", "Turns running now"),
        ("waiting_approvals", "Tool calls waiting now"),
    ]
    .map(|(name, help)| {
        let family = Family::<Labels, Gauge>::default();
        registry.register(name, help, family.clone());
        move |tenant: &TenantName, amount: i64| {
            family
                .get_or_create(&labels([("tenant", tenant)]))
                .inc_by(amount);
        }
    });
    let servers = app.tenants.servers();
    for tenant in &servers {
        up(
            &tenant.name,
            (tenant.link().borrow().state == LinkState::Connected).into(),
        );
        events(&tenant.name, tenant.backlog().events);
        bytes(&tenant.name, tenant.backlog().bytes);
    }
    // A series that reads 0 is easier to alert on than one that is absent.
    for tenant in servers.iter().chain([&app.tenants.local()]) {
        running(&tenant.name, 0);
        waiting(&tenant.name, 0);
    }
    for turn in app.sessions.running() {
        running(&turn.tenant, 1);
    }
    for approval in app.sessions.approvals.waiting() {
        waiting(&approval.tenant, 1);
    }
}
