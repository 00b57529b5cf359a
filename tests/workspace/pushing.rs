use crate::fixture::*;
use crate::support::prelude::*;

const PUSH: &str = "project.git.push";

async fn with_origin() -> (Repo, String) {
    let repo = Repo::strict().await;
    let origin = repo.rig.root.join("the origin.git").display().to_string();
    repo.git(&["init", "--bare", &origin]);
    repo.git(&["remote", "add", "origin", &origin]);
    (repo, origin)
}

#[tokio::test]
async fn push_counts_its_commits_and_sets_the_upstream() {
    let (repo, _) = with_origin().await;
    let pushes = async |params: Value, count: u64| {
        let head = repo.git(&["rev-parse", "HEAD"]);
        let result = json!({"pushed": true, "remote": "origin", "branch": params["branch"], "commitsPushed": count, "remoteHead": head});
        assert_eq!(repo.call(PUSH, params).await, result);
        assert!(repo.git(&["ls-remote", "origin"]).contains(&head));
    };
    repo.commit("b", "");
    pushes(json!({"branch": "main"}), 2).await;
    pushes(json!({"branch": "main"}), 0).await;
    repo.commit("c", "");
    pushes(json!({"branch": "HEAD"}), 1).await;

    repo.git(&["reset", "--hard", "HEAD~2"]);
    repo.commit("d", "");
    assert_eq!(
        repo.call("project.git.status", json!({})).await,
        json!({"branch": "main", "isClean": true, "upstream": "origin/main", "ahead": 1, "behind": 2, "files": []})
    );
    assert!(
        repo.refused(INVALID, PUSH, json!({"branch": "main"}))
            .await
            .contains("rejected")
    );
    pushes(json!({"branch": "main", "force": true}), 1).await;

    repo.git(&["switch", "-c", "side"]);
    repo.commit("e", "");
    pushes(json!({"branch": "side", "setUpstream": false}), 1).await;
    assert_eq!(
        repo.call("project.git.status", json!({}))
            .await
            .get("upstream"),
        None
    );
}

#[tokio::test]
async fn push_takes_a_url_and_nothing_but_a_branch() {
    let (repo, origin) = with_origin().await;
    let pushed = repo
        .call(PUSH, json!({"branch": "main", "remote": origin}))
        .await;
    assert_eq!(pushed["commitsPushed"], 1);
    for (code, params) in [
        (INVALID, json!({"branch": ":main"})),
        (INVALID, json!({"branch": "+main"})),
        (INVALID, json!({"remote": "orign"})),
        (INVALID, json!({"remote": "--exec=true"})),
        (DENIED, json!({"remote": "ext::true"})),
    ] {
        repo.refused(code, PUSH, with(json!({"branch": "main"}), params))
            .await;
    }
    assert!(
        repo.git(&["ls-remote", "origin"])
            .contains("refs/heads/main")
    );
}

#[tokio::test]
async fn a_remote_that_wants_a_password_fails_without_asking() {
    let mut rig = Rig::new();
    let (askpass, asked) = (rig.root.join("bin/askpass"), rig.root.join("asked"));
    put_script(&askpass, &format!("touch '{}'", asked.display()));
    rig.env.insert("GIT_ASKPASS".into(), askpass.into());
    let tenant = rig.add_tenant("work").await;
    rig.start().await;
    let repo = Repo::on(rig, tenant).await;
    repo.commit("a", "");
    let remote = serve(None, |_| {
        ("401 No\r\nwww-authenticate: Basic".into(), Vec::new())
    })
    .await;
    let why = repo
        .refused(INTERNAL, PUSH, json!({"branch": "main", "remote": remote}))
        .await;
    assert!(why.contains("prompts disabled") && !asked.exists(), "{why}");
}
