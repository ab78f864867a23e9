package toolchain

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/packages"
	"github.com/mosaic-agents/mosaic/schemas"
)

type pyproject struct {
	Project struct {
		Dependencies []string
		Optional     map[string][]string `toml:"optional-dependencies"`
	}
}

// pythonProject is a folder with its manifests read.
type pythonProject struct {
	folder
	pyproject
	requirements []string
	manifests    []string
}

func lookAtPython(s *survey, in folder, outer *Project) *Project {
	py := pythonProject{folder: in}
	_ = toml.Unmarshal([]byte(in.read("pyproject.toml")), &py.pyproject) // the installer will say what is wrong
	py.requirements = in.matching("{requirements,requirements[-_]{dev,test,tests},{dev,test}[-_]requirements}.txt")
	py.manifests = append([]string{"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile"}, py.requirements...)
	if outer != nil && py.ownEnvironment() == "" && !in.tracks("{uv.lock,poetry.lock}") {
		return nil
	}
	p := &Project{Endpoints: []string{"pypi"}, Env: map[string]string{}, manifests: py.manifests}
	base, active := s.python(s.ctx)
	onHost := cmp.Or(py.ownEnvironment(), py.managedEnvironment())
	p.used = onHost != ""
	if onHost == "" && outer == nil {
		onHost = cmp.Or(py.outerEnvironment(), active)
	}
	if sites := base.sitePackages(); onHost == "" && py.isInstalledIn(sites) {
		py.useInterpreter(p, sites)
	} else {
		py.useEnvironment(p, onHost)
		p.bare = onHost == ""
	}
	return p
}

func isEnvironment(dir string) bool { return exists(filepath.Join(dir, "pyvenv.cfg")) }

// isUvs reports whether uv made an environment. One that pip has filled need not match uv's lockfile.
func isUvs(environment string) bool {
	settings, _ := os.ReadFile(filepath.Join(environment, "pyvenv.cfg")) // it is known to exist
	return strings.Contains(string(settings), "\nuv = ")
}

// ownEnvironment returns a virtual environment in the folder. One that the repository supplies does not count.
func (py pythonProject) ownEnvironment() string {
	entries, _ := fs.ReadDir(py.root.FS(), py.dir) // it has a manifest, so it can be read
	names := []string{".venv", "venv"}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	for _, name := range names {
		dir := py.onHost(name)
		if isEnvironment(dir) && !py.supplies(name) {
			return resolved(dir)
		}
	}
	return ""
}

func (py pythonProject) outerEnvironment() string {
	for py.dir != "." {
		py.dir = path.Dir(py.dir)
		if found := py.ownEnvironment(); found != "" {
			return found
		}
	}
	return ""
}

// managedEnvironment returns the environment that Poetry or Pipenv keeps for the folder. Neither is asked, since
// Poetry would load the project's plugins. Both name it by a digest of a path.
func (py pythonProject) managedEnvironment() string {
	digest := func(path string) string {
		sum := sha256.Sum256([]byte(path))
		return base64.URLEncoding.EncodeToString(sum[:])[:8]
	}
	poetryCache := cmp.Or(os.Getenv("POETRY_CACHE_DIR"), filepath.Join(py.cacheHome(), "pypoetry"))
	poetry := cmp.Or(os.Getenv("POETRY_VIRTUALENVS_PATH"), filepath.Join(poetryCache, "virtualenvs"))
	pipenv := cmp.Or(os.Getenv("WORKON_HOME"), filepath.Join(py.home, ".local/share/virtualenvs"))
	found := slices.Concat(
		glob(poetry, "*-"+digest(py.onHost("."))+"-py*"), glob(pipenv, "*-"+digest(py.onHost("Pipfile"))))
	found = slices.DeleteFunc(found, func(dir string) bool { return !isEnvironment(dir) })
	if len(found) == 0 {
		return ""
	}
	return resolved(slices.MaxFunc(found, func(a, b string) int { return modified(a).Compare(modified(b)) }))
}

// useEnvironment gives the sandbox a copy of the user's virtual environment. With none, the set-up makes one.
func (py pythonProject) useEnvironment(p *Project, onHost string) {
	into := py.name(".venv")
	p.Packages = py.packages(schemas.PackagesPython, onHost)
	if inside, err := filepath.Rel(py.root.Name(), onHost); err == nil && filepath.IsLocal(inside) {
		into = inside
	}
	p.Packages.Into = schemas.PathOf(into)
	relative, _ := filepath.Rel(py.dir, into) // both are relative to the root
	venv := word(relative)
	if onHost != "" {
		py.addPython(packages.Interpreter(onHost))
	}
	hasPytest := len(glob(onHost, "bin/pytest")) > 0
	if check := py.check(hasPytest); check != "" {
		p.Check = ". " + venv + "/bin/activate && " + check
	}
	p.Path = []string{path.Join(sandbox.WorkspacePath, into, "bin")}

	if py.look("uv") != "" {
		// `uv run` would otherwise ask the index whether the environment is up to date.
		p.Env["UV_NO_SYNC"] = "1"
		p.Env["UV_LINK_MODE"] = "copy"
	}

	var install string
	create := "[ -e " + venv + "/bin/python ] || python3 -m venv " + venv + "; . " + venv + "/bin/activate; "
	switch {
	case py.has("uv.lock") && py.look("uv") != "" && (onHost == "" || isUvs(onHost)):
		p.Name = "Python with uv"
		// Building the project itself needs the network, and the copy has it built.
		const sync = "uv sync --frozen --inexact"
		const withoutBuilding = sync + " --offline --no-install-workspace"
		install = "export UV_PROJECT_ENVIRONMENT=" + venv + "; " + sync + " || " + withoutBuilding
	case py.has("poetry.lock") && py.look("poetry") != "":
		p.Name = "Python with Poetry"
		install = create + "poetry install --no-interaction"
		p.Env["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
		p.Env["POETRY_KEYRING_ENABLED"] = "false"
	case onHost != "" && isUvs(onHost) && py.look("uv") != "":
		p.Name = "Python with uv"
		install = create + py.pipInstall("uv pip", false)
	default:
		p.Name = "Python with pip"
		install = create + py.pipInstall("python -m pip", onHost == "")
		p.Env["PIP_DISABLE_PIP_VERSION_CHECK"] = "1"
	}
	p.Script = ifChanged(schemas.PackagesPython, install+`; echo "*" >`+venv+"/.gitignore")
}

// useInterpreter is for a user whose interpreter has the packages, as conda's do. The sandbox is shown it as it is.
func (py pythonProject) useInterpreter(p *Project, sites []string) {
	p.Name = "Python"
	p.Check = py.check(inSites(sites, "pytest") != nil)
	p.Packages = py.packages(schemas.PackagesPython, sites[0])
	const intoHome = "PIP_USER=1 PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip"
	p.Script = ifChanged(schemas.PackagesPython, py.pipInstall(intoHome, false))
	// An editable install leads to the checkout, which the sandbox lacks.
	if py.isPackage() {
		sources := py.dir
		if py.tracks("src/**/*.py") {
			sources = py.name("src")
		}
		p.Env["PYTHONPATH"] = path.Join(sandbox.WorkspacePath, sources)
	}
}

func (py pythonProject) isPackage() bool {
	return py.tracks("setup.py") || py.says(`(?m)^\[(build-system|project|tool\.poetry)\]`, "pyproject.toml")
}

// pipInstall installs what the manifests name. For a new environment that includes the tests' extras.
func (py pythonProject) pipInstall(pip string, isNew bool) string {
	var wanted []string
	for _, file := range py.requirements {
		wanted = append(wanted, "-r "+word(file))
	}
	var extras []string
	for _, extra := range []string{"test", "tests", "testing", "dev"} {
		if isNew && py.Project.Optional[extra] != nil {
			extras = append(extras, extra)
		}
	}
	if extras != nil {
		wanted = append(wanted, `-e ".[`+strings.Join(extras, ",")+`]"`)
	} else if py.isPackage() {
		wanted = append(wanted, "-e .")
	}
	if isNew && py.wantsPytest() {
		wanted = append(wanted, "pytest")
	}
	if wanted == nil {
		return "true"
	}
	return pip + " install " + strings.Join(wanted, " ")
}

func (py pythonProject) wantsPytest() bool {
	return py.says(`pytest`, py.manifests...) || py.tracks("{pytest.ini,**/conftest.py}")
}

func (py pythonProject) check(hasPytest bool) string {
	switch {
	case !py.tracks("**/{test*,*_test}.py"):
		return ""
	case py.wantsPytest():
		return "python3 -m pytest"
	case py.tracks("manage.py"):
		return "python3 manage.py test"
	case hasPytest:
		return "python3 -m pytest"
	case py.tracks("tests/test*.py") && !py.tracks("tests/__init__.py"):
		return "python3 -m unittest discover -s tests"
	}
	return "python3 -m unittest"
}

var (
	// requirement is the name that begins a line, unless the line holds only under a condition.
	requirement = lazy.Regexp(`(?m)^([A-Za-z0-9][\w.-]*)(?:[\s<>=~!\[][^;\n]*)?$`)
	separators  = lazy.Regexp(`[-_.]+`)
)

// isInstalledIn reports whether some folders of packages have all that the project names.
func (py pythonProject) isInstalledIn(sites []string) bool {
	normal := func(name string) string { return strings.ToLower(separators().ReplaceAllString(name, "_")) }
	installed := map[string]bool{}
	for _, found := range inSites(sites, "*-info") {
		name, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(found), ".egg-info"), "-")
		installed[normal(name)] = true
	}
	lines := slices.Clone(py.Project.Dependencies)
	for _, file := range py.requirements {
		lines = append(lines, py.read(file))
	}
	if py.wantsPytest() {
		lines = append(lines, "pytest")
	}
	for _, match := range requirement().FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
		if !installed[normal(match[1])] {
			return false
		}
	}
	// These keep their dependencies where they are not read here.
	unread := py.tracks("{poetry.lock,Pipfile}") || py.says(`install_requires`, "setup.py", "setup.cfg")
	return sites != nil && (!unread || inSites(sites, "{*editable*,*.egg-link}") != nil)
}

func inSites(sites []string, pattern string) (found []string) {
	for _, site := range sites {
		found = append(found, glob(site, pattern)...)
	}
	return found
}
