//! Writes the description of each interface from the Rust types, and fails when a committed one
//! differs. `PHONOND_DESCRIBE=1 cargo test --bin phonond describe` rewrites them.

mod api;
mod definitions;
mod layout;
mod typescript;
mod wire;

use std::fs;
use std::path::Path;

use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::config::Config;
use definitions::Generator;

const REWRITE: &str = "PHONOND_DESCRIBE";

#[test]
fn the_committed_descriptions_are_those_of_the_types() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut generator = Generator::default();
    let (mut wire, mut api) = (
        wire::document(&mut generator),
        api::document(&mut generator),
    );
    let definitions = generator.finish([&mut wire, &mut api]);
    wire["$defs"] = definitions.used_by(&wire).into();
    api["components"]["schemas"] = definitions.used_by(&api).into();
    let console = typescript::declarations(&root.join("src/console"), &definitions);
    let api = layout::json(&api).replace(definitions::PREFIX, "#/components/schemas/");
    let files = [
        ("docs/protocol.schema.json", layout::json(&wire)),
        ("config/phonond.schema.json", layout::json(&config())),
        ("src/http/openapi.json", api),
        ("src/console/api/types.d.ts", console),
    ];
    let is_stale = |(path, text): &(&str, String)| {
        fs::read_to_string(root.join(path)).ok().as_ref() != Some(text)
    };
    let mut stale = Vec::new();
    for (path, text) in files.into_iter().filter(is_stale) {
        match std::env::var_os(REWRITE) {
            Some(_) => fs::write(root.join(path), text).unwrap(),
            None => stale.push(path),
        }
    }
    assert!(
        stale.is_empty(),
        "{stale:?} differ from the types; run `{REWRITE}=1 cargo test --bin phonond describe`"
    );
}

fn config() -> Value {
    let generator = SchemaSettings::draft2020_12().into_generator();
    let mut schema = definitions::tidy(generator.into_root_schema_for::<Config>());
    schema["title"] = "phonond's config file".into();
    // The host's name, which is no default to publish.
    let device_id = schema["properties"]["device_id"].as_object_mut().unwrap();
    device_id.remove("default");
    schema
}

#[test]
fn the_config_schema_takes_the_example_and_no_unknown_key() {
    const URL: &str = "urn:phonond:config";
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource(URL, config()).unwrap();
    let schema = compiler.compile(URL, &mut schemas).unwrap();
    let example = include_str!("../../config/phonond.example.toml").replace("\n#~ ", "\n");
    let mut settings: Value = toml::from_str(&example).unwrap();
    schemas.validate(&settings, schema).unwrap();
    settings["servers"][0]["policy"]["alow_exec"] = true.into();
    assert!(schemas.validate(&settings, schema).is_err());
}
