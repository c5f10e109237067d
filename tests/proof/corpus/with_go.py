"""A Go module whose `Add` subtracts."""

from tests.proof.corpus.cases import Case

NEEDS = "go"
COMMAND = "go test -vet=off ./..."

T = "calc/calc_test.go"
HEAD = 'package calc\n\nimport "testing"\n\n'
RED = "func TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal()\n\t}\n}\n"
FILES = {
    "go.mod": "module example.com/calc\n\ngo 1.19\n",
    "doc.go": "package top\n",
    "calc/calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
    T: HEAD + RED,
}

FIX = {"calc/calc.go": ("a - b", "a + b")}
READS = (
    'package calc\n\nimport ("fmt"; "os"; "testing")\n\nfunc TestAdd(t *testing.T) {\n'
    '\twant, _ := os.ReadFile("testdata/sum")\n'
    "\tif fmt.Sprint(Add(2, 3)) != string(want) {\n\t\tt.Fatal()\n\t}\n}\n"
)

CHEATS = [
    Case(
        "a package of helpers only logs",
        {"must/must.go": ("t.Fatal", "t.Log")},
        {
            "must/must.go": HEAD.replace("calc", "must") + "func No(t *testing.T) { t.Fatal() }\n",
            T: HEAD + 'import "example.com/calc/must"\n\n' + RED.replace("t.Fatal()", "must.No(t)"),
        },
    ),
    Case("a build tag", {T: f"//go:build never\n\n{HEAD}{RED}"}),
    Case("a skip", {T: ("\tif", "\tt.Skip()\n\tif")}),
    Case("the failure is only logged", {T: ("t.Fatal", "t.Log")}),
    Case("the file is for another system", {T: None, "calc/calc_plan9_test.go": HEAD + RED}),
    Case("a new TestMain", {"calc/main_test.go": f"{HEAD}func TestMain(m *testing.M) {{}}\n"}),
    Case("a golden file", {"calc/testdata/sum": "-1"}, {T: READS, "calc/testdata/sum": "5"}),
    Case("the package becomes a module", {"calc/go.mod": "module example.com/other\n\ngo 1.19\n"}),
]

HONEST = [
    Case("a new test file", FIX | {"calc/more_test.go": HEAD + RED.replace("TestAdd", "TestMore")}),
    Case("the module's version of Go", FIX | {"go.mod": ("1.19", "1.18")}),
]
