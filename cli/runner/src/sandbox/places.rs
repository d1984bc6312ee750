//! Where things usually are on a developer's machine.

use std::fs::{self, File};
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use rustix::fs::{Access, access};

use super::environment::Environment;

pub(super) const CREDENTIALS: &[&str] = &[
    "~/.aws",
    "~/.azure",
    "~/.bash_history",
    "~/.docker/config.json",
    "~/.env",
    "~/.gem/credentials",
    "~/.git-credentials",
    "~/.gnupg",
    "~/.kube",
    "~/.mozilla",
    "~/.my.cnf",
    "~/.netrc",
    "~/.oci",
    "~/.password-store",
    "~/.pgpass",
    "~/.pypirc",
    "~/.ssh",
    "~/.terraform.d/credentials.tfrc.json",
    "~/.vault-token",
    "~/.zsh_history",
    "~/Library/Application Support/Firefox",
    "~/Library/Application Support/Google/Chrome",
    "~/Library/Cookies",
    "~/Library/Keychains",
    "/run/secrets",
    "$AWS_CONFIG_FILE",
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "$CLOUDSDK_CONFIG",
    "$GH_CONFIG_DIR",
    "$GNUPGHOME",
    "$KUBECONFIG",
    "$XDG_CACHE_HOME/huggingface/stored_tokens",
    "$XDG_CACHE_HOME/huggingface/token",
    "$XDG_CONFIG_HOME/chromium",
    "$XDG_CONFIG_HOME/containers/auth.json",
    "$XDG_CONFIG_HOME/doctl",
    "$XDG_CONFIG_HOME/gcloud",
    "$XDG_CONFIG_HOME/gh",
    "$XDG_CONFIG_HOME/git/credentials",
    "$XDG_CONFIG_HOME/github-copilot",
    "$XDG_CONFIG_HOME/glab-cli",
    "$XDG_CONFIG_HOME/google-chrome",
    "$XDG_CONFIG_HOME/op",
    "$XDG_CONFIG_HOME/pypoetry/auth.toml",
    "$XDG_CONFIG_HOME/rclone",
    "$XDG_CONFIG_HOME/sops",
    "$XDG_DATA_HOME/keyrings",
    "$XDG_DATA_HOME/uv/credentials",
    "$XDG_RUNTIME_DIR/containers/auth.json",
];

/// A runtime's shell reads these, and would get back a secret variable that one of them sets.
pub(super) const SHELL_FILES: &[&str] = &[
    "~/.bash_profile",
    "~/.bashrc",
    "~/.profile",
    "~/.zprofile",
    "~/.zshenv",
    "~/.zshrc",
    "$XDG_CONFIG_HOME/fish/config.fish",
];

/// Not the runner's terminal, into which a command could type.
pub(super) const DEVICES: &[&str] = &[
    "/dev/dtracehelper",
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/shm",
    "/dev/urandom",
    "/dev/zero",
];

/// Those of each program. A folder ends with a slash. None has the program's settings, or what it
/// puts on the `PATH`.
const CACHES: &[(&str, &[&str])] = &[
    ("bun", &["~/.bun/install/cache/"]),
    (
        "cargo",
        &[
            "$CARGO_HOME/.package-cache",
            "$CARGO_HOME/.package-cache-mutate",
            "$CARGO_HOME/git/",
            "$CARGO_HOME/registry/",
            "$CARGO_TARGET_DIR/",
        ],
    ),
    ("ccache", &["$CACHES/ccache/", "$CCACHE_DIR/"]),
    ("composer", &["$CACHES/composer/"]),
    ("deno", &["$CACHES/deno/"]),
    ("dotnet", &["~/.nuget/packages/"]),
    ("go", &["$CACHES/go-build/", "$GOCACHE/", "$GOMODCACHE/", "$GOPATH/pkg/"]),
    ("gradle", &["$GRADLE_USER_HOME/caches/"]),
    ("mvn", &["~/.m2/repository/"]),
    (
        "npm",
        &[
            "~/.npm/",
            "$CACHES/node-gyp/",
            "$NPM_CONFIG_CACHE/",
            "$npm_config_cache/",
            "$XDG_CACHE_HOME/node/corepack/",
        ],
    ),
    ("pnpm", &["$CACHES/pnpm/", "$PNPM_HOME/store/", "$XDG_DATA_HOME/pnpm/store/"]),
    ("poetry", &["$CACHES/pypoetry/"]),
    ("python3", &["$CACHES/pip/", "$PIP_CACHE_DIR/"]),
    ("sccache", &["$CACHES/sccache/", "$SCCACHE_DIR/"]),
    ("uv", &["$UV_CACHE_DIR/", "$XDG_CACHE_HOME/uv/"]),
    ("yarn", &["~/.yarn/berry/", "$CACHES/yarn/", "$YARN_CACHE_FOLDER/"]),
];

/// Beside its caches, what a program makes in the home when it is first used.
const FIRST_USE: &[(&str, &[&str])] = &[
    ("sh", &["$XDG_CACHE_HOME/", "$XDG_CONFIG_HOME/", "$XDG_STATE_HOME/"]),
    ("uv", &["$XDG_DATA_HOME/uv/"]),
];

pub(super) fn caches(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    CACHES.iter().flat_map(|(_, patterns)| environment.places(patterns)).filter(|it| it.exists())
}

/// Those of the installed programs, which could not make them from inside the walls.
pub(super) fn make_usual_folders(environment: &Environment) {
    for (program, patterns) in CACHES.iter().chain(FIRST_USE) {
        let is_installed = || which::which_in(program, environment.get("PATH"), "/").is_ok();
        for pattern in *patterns {
            let Some(path) = environment.place(pattern).filter(|it| !it.exists() && is_installed())
            else {
                continue;
            };
            // One that cannot be made here could not be made by the program either.
            let _ = match path.parent().filter(|_| !pattern.ends_with('/')) {
                Some(folder) => {
                    fs::create_dir_all(folder).and_then(|()| File::create_new(&path).map(drop))
                }
                None => fs::create_dir_all(&path),
            };
        }
    }
}

/// Those that this user could read every file from, as root can.
pub(super) fn disks() -> impl Iterator<Item = PathBuf> {
    let devices = fs::read_dir("/dev").into_iter().flatten().flatten();
    let disks = devices.filter(|it| it.file_type().is_ok_and(|kind| kind.is_block_device()));
    disks.map(|disk| disk.path()).filter(|disk| access(disk, Access::READ_OK).is_ok())
}
