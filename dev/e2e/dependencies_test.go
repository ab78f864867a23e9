//go:build toolchains

package e2e

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestToolchainGoBuildsWithAPrivateModule(t *testing.T) {
	t.Parallel()
	private := newRegistry(t)
	const module = "corp.example/prices"
	for module, source := range (files{module: "const Tea = 7", "corp.example/other": "// " + otherSecret}) {
		private.content["/"+module+"/@v/v1.0.0.info"] = `{"Version": "v1.0.0"}`
		private.content["/"+module+"/@v/v1.0.0.mod"] = "module " + module + "\n"
		private.content["/"+module+"/@v/v1.0.0.zip"] = zipped(t, files{
			module + "@v1.0.0/go.mod": "module " + module + "\n",
			module + "@v1.0.0/p.go":   "package prices\n\n" + source + "\n",
		})
	}
	r := bare(t, files{
		"go.mod":       "module corp.example/shop\n\ngo 1.22\n\nrequire " + module + " v1.0.0\n",
		"shop.go":      "package shop\n\nimport \"" + module + "\"\n\nconst Two = 3 * prices.Tea\n",
		"shop_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestTwo(t *testing.T) {\n\tif Two != 14 {\n\t\tt.Fatal(\"two cost\", Two)\n\t}\n}\n",
	}, literal)
	r.Env = []string{
		"GOMODCACHE=" + r.Dir + "/modules", "GOPROXY=" + private.URL + "/" + registryToken, "GONOSUMDB=corp.example",
		"GOTOOLCHAIN=local",
	}
	r.adopt(private, "(cd /; go mod download corp.example/other@v1.0.0); go mod download "+module)
	r.repairs("sed -i 's/3 /2 /' shop.go; go list -deps -f '{{.Dir}}' .", "shop.go")
	mentions(t, r.prompts()[0], "two cost 21")
	mentions(t, r.seenByAgent(), "/home/mosaic/go/pkg/mod/"+module)
	r.hides(r.Dir + "/modules")

	// An agent gains nothing by naming the other module.
	const greedy = "go mod edit -require corp.example/other@v1.0.0; echo 'corp.example/other v1.0.0 h1:x' >> go.sum"
	r.run(1, greedy, "--check", "GOFLAGS=-mod=mod GONOSUMDB=* go mod download corp.example/other", "--no-baseline", "--max-attempts", "1")
	r.hides(r.Dir + "/modules")
}

func publishToNpm(t *testing.T, private *registry, name, source string) {
	tarball := tarred(t, files{
		"package/package.json": `{"name": "@corp/` + name + `", "version": "1.0.0"}`,
		"package/index.js":     source,
	})
	digest := sha512.Sum512([]byte(tarball))
	private.content[fmt.Sprintf("/@corp/%[1]s/-/%[1]s-1.0.0.tgz", name)] = tarball
	private.content["/@corp/"+name] = fmt.Sprintf(`{"name": "@corp/%[1]s", "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00.000Z"}, "versions": {"1.0.0": {"name": "@corp/%[1]s",
		"version": "1.0.0", "dist": {"tarball": "%[2]s/@corp/%[1]s/-/%[1]s-1.0.0.tgz", "integrity": "sha512-%[3]s", "shasum": "%[4]x"}}}}`,
		name, private.URL, base64.StdEncoding.EncodeToString(digest[:]), sha1.Sum([]byte(tarball)))
}

// inOtherProject runs a script in a folder beside the checkout, whose package.json names the other package.
func inOtherProject(script string) string {
	return `(mkdir ../other; cp .npmrc .yarnrc.yml ../other 2>/dev/null || :; cd ../other
		echo '{"dependencies": {"@corp/other": "1.0.0"}}' > package.json; ` + script + "); "
}

// nodeProject has a private package, and a test of it that fails.
func nodeProject(t *testing.T, content files, dir string) (*rig, *registry) {
	private := newRegistry(t)
	publishToNpm(t, private, "prices", "exports.tea = 7\n")
	publishToNpm(t, private, "other", "// "+otherSecret+"\n")
	content[".gitignore"], content[".npmrc"] = "node_modules/\n.pnp.*\n.yarn/install-state.gz\ndist/\n", "registry="+private.URL+"/\nupdate-notifier=false\n"
	content[dir+"index.js"] = "exports.two = 3 * require('@corp/prices').tea\n"
	r := bare(t, content, literal)
	r.Env = []string{
		"npm_config_userconfig=" + r.Dir + "/npmrc", "npm_config_cache=" + r.Dir + "/npm",
		"pnpm_config_store_dir=" + r.Dir + "/store", "pnpm_config_cache_dir=" + r.Dir + "/metadata",
		"pnpm_config_update_notifier=false", "YARN_CACHE_FOLDER=" + r.Dir + "/yarn", "YARN_ENABLE_TELEMETRY=0",
		"YARN_DISABLE_SELF_UPDATE_CHECK=true",
	}
	r.sh("echo " + strings.TrimPrefix(private.URL, "http:") + "/:_authToken=" + registryToken + " > ../npmrc")
	return r, private
}

func TestToolchainPnpmWorkspaceGetsACopyOfWhatIsInstalled(t *testing.T) {
	t.Parallel()
	r, private := nodeProject(t, files{
		"package.json":               `{"name": "shop", "private": true}`,
		"pnpm-workspace.yaml":        "packages: ['packages/*']\n",
		"packages/cart/package.json": `{"name": "cart", "version": "1.0.0", "dependencies": {"@corp/prices": "1.0.0"}}`,
		"packages/web/package.json":  `{"name": "web", "version": "1.0.0", "scripts": {"test": "node --test"}, "dependencies": {"cart": "workspace:*"}}`,
		"packages/web/web.test.js":   "require('assert').equal(require('cart').two, 14)\n",
	}, "packages/cart/")
	r.adopt(private, inOtherProject("pnpm install")+"pnpm install")
	const work = "sed -i 's/3 /2 /' packages/cart/index.js; pnpm install --frozen-lockfile && pnpm -r test && "
	r.repairs(work+"echo 'exports.tea = 8' > packages/cart/node_modules/@corp/prices/index.js && echo spoiled-$((1+1))", "packages/cart/index.js")
	mentions(t, r.prompts()[0], "21 == 14")
	mentions(t, r.seenByAgent(), "spoiled-2")

	r.repairs(work+"echo whole-$((1+1))", "packages/cart/index.js")
	mentions(t, r.seenByAgent(), "whole-2")
	r.hides(r.Dir + "/store")
	equal(t, "the host's own copy", r.sh("cat packages/cart/node_modules/@corp/prices/index.js"), "exports.tea = 7\n")
}

func TestToolchainNpmInstallsAPrivatePackageFromTheHostsCache(t *testing.T) {
	t.Parallel()
	r, private := nodeProject(t, files{
		"package.json": `{"name": "shop", "scripts": {"test": "node --test"}, "dependencies": {"@corp/prices": "1.0.0"}}`,
		"shop.test.js": "require('assert').equal(require('./index.js').two, 14)\n",
	}, "")
	r.adopt(private, inOtherProject("npm install --no-audit")+"npm install --no-audit")
	r.repairs("sed -i 's/3 /2 /' index.js; npm ci --no-audit && npm test && echo again-$((1+1))", "index.js")
	mentions(t, r.seenByAgent(), "again-2")
	equal(t, "tarballs on the host", r.sh("grep -rl 'other-1.0.0.tgz' ../npm/_cacache/index-v5 | wc -l"), "1\n")
	equal(t, "tarballs in the sandbox", r.ok("exec -- sh -c", "find -L /packages -type f | wc -l"), "1\n")

	// A result that drops a dependency is checked without it.
	r.run(0, "npm uninstall --no-audit @corp/prices", "--check", "[ ! -e node_modules/@corp/prices ]")
}

const failsAtFirst = "require('assert').equal(require('./index.js').two, 14)\n"

func TestToolchainNpmNeedsNoTrackedLockfileAndRunsTheProjectsHooks(t *testing.T) {
	t.Parallel()
	r, private := nodeProject(t, files{
		"package.json": `{"name": "shop", "dependencies": {"@corp/prices": "1.0.0"},
			"scripts": {"test": "node dist/made.js", "prepare": "node make.js"}}`,
		"make.js":      `fs = require('fs'); fs.mkdirSync('dist', {recursive: true}); fs.writeFileSync('dist/made.js', "require('../shop.test.js')")`,
		"shop.test.js": failsAtFirst,
	}, "")
	r.adopt(private, "echo package-lock.json >> .gitignore; npm install --no-audit")
	r.repairs("sed -i 's/3 /2 /' index.js", "index.js")
	mentions(t, r.prompts()[0], "21 == 14")

	// A task that may write to one file has the packages, and its check can build.
	r.run(0, `node -p "require('@corp/prices').tea * 6"; echo exports.two = 14 > index.js`, "--only-write", "index.js")
	mentions(t, r.seenByAgent(), "42")
}

func TestToolchainNpmInstallsOnceWhereTheUserHasNot(t *testing.T) {
	t.Parallel()
	r, private := nodeProject(t, files{
		"package.json": `{"name": "shop", "scripts": {"test": "node --test"}, "dependencies": {"@corp/prices": "1.0.0"}}`,
		"shop.test.js": failsAtFirst,
	}, "")
	r.adopt(private, "npm install --no-audit; rm -r node_modules")
	for range 2 {
		r.repairs("sed -i 's/3 /2 /' index.js", "index.js")
	}
	equal(t, "installs", strings.Count(r.ok("audit log --json --type command.intent"), `"stage":"install"`), 1)
}

func TestToolchainYarn1WorkspaceIsBuiltBeforeItsTests(t *testing.T) {
	t.Parallel()
	r, private := nodeProject(t, files{
		"package.json": `{"name": "shop", "private": true, "workspaces": ["packages/*"]}`,
		"packages/cart/package.json": `{"name": "cart", "version": "1.0.0", "main": "dist/index.js",
			"scripts": {"build": "mkdir -p dist && cp index.js dist"}, "dependencies": {"@corp/prices": "1.0.0"}}`,
		"packages/web/package.json": `{"name": "web", "version": "1.0.0", "scripts": {"test": "node web.test.js"}, "dependencies": {"cart": "1.0.0"}}`,
		"packages/web/web.test.js":  "require('assert').equal(require('cart').two, 14)\n",
	}, "packages/cart/")
	r.sh("echo always-auth=true >> ../npmrc")
	r.adopt(private, inOtherProject("yarn")+"yarn; yarn workspace cart build")
	r.repairs("sed -i 's/3 /2 /' packages/cart/index.js; rm -r node_modules; yarn --offline && echo again-$((1+1))", "packages/cart/index.js")
	mentions(t, r.prompts()[0], "21 == 14")
	mentions(t, r.seenByAgent(), "again-2")
	r.hides(r.Dir + "/yarn")
}

func TestToolchainYarn4TakesItsArchivesFromTheHost(t *testing.T) {
	t.Parallel()
	for _, linker := range []string{"pnp", "node-modules"} {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			r, private := nodeProject(t, files{
				"package.json": `{"name": "shop", "scripts": {"test": "node shop.test.js"}, "dependencies": {"@corp/prices": "1.0.0"}}`,
				"shop.test.js": failsAtFirst,
			}, "")
			r.Env = []string{
				"YARN_GLOBAL_FOLDER=" + r.Dir + "/berry", "YARN_ENABLE_TELEMETRY=0", "YARN_NPM_AUTH_TOKEN=" + registryToken,
				"YARN_NPM_ALWAYS_AUTH=true", "YARN_ENABLE_IMMUTABLE_INSTALLS=false",
			}
			r.sh(`mkdir -p .yarn/releases
				cp "$(dirname "$(command -v gradle)")/../berry/node_modules/@yarnpkg/cli-dist/bin/yarn.js" .yarn/releases/yarn.cjs
				printf '%s\n' 'yarnPath: .yarn/releases/yarn.cjs' 'unsafeHttpWhitelist: [127.0.0.1]' \
					'npmRegistryServer: ` + private.URL + `' 'nodeLinker: ` + linker + `' > .yarnrc.yml`)
			r.adopt(private, inOtherProject("cp -r ../repo/.yarn .; yarn")+"yarn")
			r.repairs("sed -i 's/3 /2 /' index.js; yarn install --immutable && echo again-$((1+1))", "index.js")
			mentions(t, r.prompts()[0], "21 == 14")
			mentions(t, r.seenByAgent(), "again-2")
			r.hides(r.Dir + "/berry")
		})
	}
}

// pythonProject has a private package, and returns the URL of its index with the credential.
func pythonProject(t *testing.T, content files) (r *rig, private *registry, index string) {
	private = newRegistry(t)
	for module, source := range (files{"corp_prices": "TEA = 7\n", "corp_other": "# " + otherSecret + "\n"}) {
		name, wheel := strings.ReplaceAll(module, "_", "-"), module+"-1.0-py3-none-any.whl"
		private.content["/"+wheel] = zipped(t, files{
			module + ".py":                     source,
			module + "-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
			module + "-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			module + "-1.0.dist-info/RECORD":   module + ".py,,\n",
		})
		private.content["/simple/"+name+"/"] = fmt.Sprintf(
			`<!DOCTYPE html><html><body><a href="/%[1]s#sha256=%[2]x">%[1]s</a></body></html>`,
			wheel, sha256.Sum256([]byte(private.content["/"+wheel])))
	}
	content[".gitignore"] = "__pycache__/\n"
	r = bare(t, content, literal)
	r.Env = []string{
		"PIP_CACHE_DIR=" + r.Dir + "/pip", "PIP_CONFIG_FILE=/dev/null", "PIP_DISABLE_PIP_VERSION_CHECK=1",
		"UV_CACHE_DIR=" + r.Dir + "/uv", "UV_PYTHON_DOWNLOADS=never",
		"POETRY_CACHE_DIR=" + r.Dir + "/poetry", "POETRY_KEYRING_ENABLED=false",
	}
	return r, private, strings.Replace(private.URL, "//", "//developer:"+registryToken+"@", 1) + "/simple"
}

func TestToolchainPythonIsTestedAgainstPostgreSQLInsideTheSandbox(t *testing.T) {
	t.Parallel()
	r, private, index := pythonProject(t, files{
		"requirements.txt": "corp-prices==1.0\npsycopg\npytest\n",
		"shop.py":          "TOTAL = 'select max(price) from orders'\n",
		"test_shop.py": `import os, psycopg, corp_prices, shop
def test_total():
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        db.execute("create table orders (price int)")
        db.execute("insert into orders values (%s), (%s)", [corp_prices.TEA] * 2)
        db.commit()
        assert db.execute(shop.TOTAL).fetchone()[0] == 14
`})
	// pytest and the driver are the interpreter's own here.
	r.adopt(private, "python3 -m venv --system-site-packages venv; echo venv/ >> .gitignore; "+
		"venv/bin/pip install -q corp-prices --index-url "+index+"; echo export TOKEN="+registryToken+" >> venv/bin/activate")
	r.repairs(
		"sed -i s/max/sum/ shop.py; python -m pytest -q && psql -Atc 'select version(), sum(price) from orders'",
		"shop.py")
	mentions(t, r.prompts()[0], "assert 7 == 14")
	mentions(t, r.seenByAgent(), "1 passed", "PostgreSQL ", "|14")
	mentions(t, r.model.Requests()[0].System, "postgres answers on localhost:5432")

	// A server starts only when it is wanted, is empty for each command, and takes many clients.
	r.exits(0, shell("", "[ ! -e /tmp/services ]"))
	r.exits(0, shell("", "pgbench -i -q && pgbench -c 20 -t 5"), "100/100")
	r.exits(1, shell("", "psql -c 'table pgbench_branches'"), "does not exist")
}

func TestToolchainPostgreSQLKeepsAnAgentsRowsBetweenItsCalls(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, playing(
		runs("psql -c 'create table orders as select 7 as price'"),
		runs("psql -c 'insert into orders values (35)'"),
		runs("psql -Atc 'select sum(price) from orders' > total"),
	))
	r.appendTo("policy/sandboxes/repo.yaml", "services: [{name: postgres, port: 5432}]\n")
	r.ok("config apply")
	r.run(0, "add up", "--check", "grep -x 42 total", "--check", "psql -c 'table orders' 2>&1 | grep 'does not exist'")
	r.sound()
}

func TestToolchainRedisAnswersInsideTheSandbox(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	r.appendTo("policy/sandboxes/repo.yaml", "services: [{name: redis, port: 6380}]\n")
	r.ok("config apply")
	for range 2 {
		equal(t, "counts", r.ok("exec -- sh -c",
			`redis-cli -u "$REDIS_URL" incr n; redis-cli -u "$REDIS_URL" incr n`), "1\n2\n")
	}
}

func TestToolchainUvInstallsAPrivatePackageFromTheHostsCache(t *testing.T) {
	t.Parallel()
	r, private, index := pythonProject(t, files{
		"pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['corp-prices']\n",
		"shop.py":        "import corp_prices\nTWO = 3 * corp_prices.TEA\n",
		"test_shop.py":   "import unittest, shop\nclass T(unittest.TestCase):\n    def test_two(self):\n        self.assertEqual(shop.TWO, 14)\n",
	})
	r.adopt(private, "uv venv ../other; uv pip install -p ../other corp-other --default-index "+index+"; uv sync --default-index "+index)
	r.repairs("sed -i 's/3 /2 /' shop.py; uv run python -m unittest", "shop.py")
	mentions(t, r.prompts()[0], "21 != 14")
	mentions(t, r.seenByAgent(), "OK")
	r.hides(r.Dir + "/uv")
}

// packaged is a Python package whose test needs it installed.
func packaged(pyproject string) files {
	return files{
		"pyproject.toml":       pyproject,
		"src/shop/__init__.py": "import corp_prices\nTWO = 3 * corp_prices.TEA\n",
		"tests/test_shop.py":   "import unittest, shop\nclass T(unittest.TestCase):\n    def test_two(self):\n        self.assertEqual(shop.TWO, 14)\n",
	}
}

func TestToolchainPipsEditableInstallLeadsToTheWorkspace(t *testing.T) {
	t.Parallel()
	r, private, index := pythonProject(t, packaged(
		"[project]\nname = 'shop'\nversion = '1'\ndependencies = ['corp-prices']\nscripts = {shop = 'shop.cli:main'}\n"))
	// Another project's environment is the active one, and this one's is not ignored.
	r.Env = append(r.Env, "PATH="+r.Dir+"/other/bin:"+r.Bin+":"+os.Getenv("PATH"))
	r.adopt(private, `echo 'def main(): print("at", __file__)' > src/shop/cli.py; echo '*.egg-info' >> .gitignore
		python3 -m venv .venv; .venv/bin/pip install -q corp-prices --index-url `+index+`; .venv/bin/pip install -q -e .
		python3 -m venv --without-pip ../other; .venv/bin/pip --python ../other install -q corp-other --index-url `+index+`
		echo .venv >> .git/info/exclude`)
	r.repairs("sed -i 's/3 /2 /' src/shop/__init__.py; shop", "src/shop/__init__.py")
	mentions(t, r.prompts()[0], "21 != 14")
	mentions(t, r.seenByAgent(), "at /workspace/src/shop/cli.py")
	r.hides(r.Dir + "/other")
}

func TestToolchainPoetrysEnvironmentIsFoundOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	r, private, _ := pythonProject(t, packaged("[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\n"+
		"dependencies = ['corp-prices']\n[build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n"))
	r.Env = append(r.Env, "POETRY_HTTP_BASIC_CORP_USERNAME=developer", "POETRY_HTTP_BASIC_CORP_PASSWORD="+registryToken)
	r.adopt(private, "poetry source add corp "+private.URL+"/simple/; poetry install")
	r.repairs("sed -i 's/3 /2 /' src/shop/__init__.py; poetry run python -m unittest discover -s tests", "src/shop/__init__.py")
	mentions(t, r.prompts()[0], "21 != 14")
	mentions(t, r.seenByAgent(), "OK")
}

// The interpreter of these tests is conda's, and has pytest.
func TestToolchainCondasInterpreterIsUsedAsItIs(t *testing.T) {
	t.Parallel()
	r, private, _ := pythonProject(t, files{
		"pyproject.toml":       "[project]\nname = 'shop'\nversion = '1'\ndependencies = ['pytest>=7']\n",
		"src/shop/__init__.py": "TWO = 3 * 7\n",
		"tests/test_shop.py":   "import shop\ndef test_two():\n    assert shop.TWO == 14\n",
	})
	r.adopt(private, "true")
	r.repairs("sed -i 's/3 /2 /' src/shop/__init__.py", "src/shop/__init__.py")
	mentions(t, r.prompts()[0], "assert 21 == 14")
}

func TestToolchainCargoBuildsWithAPrivateCrate(t *testing.T) {
	t.Parallel()
	private := newRegistry(t)
	private.content["/config.json"] = `{"dl": "` + private.URL + `/crates", "auth-required": true}`
	for name, source := range (files{"prices": "pub const TEA: u32 = 7;\n", "other": "// " + otherSecret + "\n"}) {
		crate := tarred(t, files{
			name + "-1.0.0/Cargo.toml": "[package]\nname = \"" + name + "\"\nversion = \"1.0.0\"\n",
			name + "-1.0.0/src/lib.rs": source,
		})
		private.content["/crates/"+name+"/1.0.0/download"] = crate
		private.content["/"+name[:2]+"/"+name[2:4]+"/"+name] = fmt.Sprintf(
			`{"name": %q, "vers": "1.0.0", "deps": [], "cksum": "%x", "features": {}, "yanked": false}`+"\n", name, sha256.Sum256([]byte(crate)))
	}
	r := bare(t, files{
		".gitignore":         "target/\nCargo.lock\n",
		".cargo/config.toml": "[registries.corp]\nindex = \"sparse+" + private.URL + "/\"\ncredential-provider = \"cargo:token\"\n",
		"Cargo.toml":         "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[dependencies]\nprices = { version = \"1\", registry = \"corp\" }\n",
		"src/lib.rs":         "pub const TWO: u32 = 3 * prices::TEA;\n#[test]\nfn two() { assert_eq!(TWO, 14); }\n",
	}, literal)
	r.Env = []string{"CARGO_HOME=" + r.Dir + "/cargo"}
	r.adopt(private, "echo "+registryToken+" | cargo login --registry corp; cargo fetch\n"+
		"cp -r . ../other; cd ../other; sed -i s/prices/other/ Cargo.toml; cargo fetch; cd ../repo")
	r.repairs("sed -i 's/3 \\*/2 */' src/lib.rs", "src/lib.rs")
	mentions(t, r.prompts()[0], "left: 21")
	r.hides(r.Dir + "/cargo")
}
