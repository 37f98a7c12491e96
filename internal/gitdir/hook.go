package gitdir

import (
	"path"
	"strings"
)

// QueryPrefix begins the name of each file in .git that the hook reads an Answer from.
const QueryPrefix = "wsfsd-since-"

// hook needs a POSIX shell and the sync of GNU or busybox. Whenever it fails, git looks at every file.
const hook = `# git's core.fsmonitor hook, version 2. It asks wsfsd what has changed since the token in $2.
case $2 in '' | *[!0-9a-z.]*) set -- "$1" unknown ;; esac
# The server must have every write first. No cache can hold a name that was never used.
{ test "$1" = 2 && sync -f . && read -r nonce </proc/sys/kernel/random/uuid; } 2>/dev/null || exit 1
answer=` + Name + `/` + QueryPrefix + `$2-$nonce
test -f "$answer" && . "$answer" || exit 1
# Before 2.43, "git diff COMMIT" reads uninitialized memory for a file that the hook vouches for, and can show it as deleted.
read -r words </proc/$PPID/cmdline
case $words in *diff*) ;; *) exit 0 ;; esac
tr '\0' '\n' </proc/$PPID/cmdline | {
	while read -r word && test "$word" != diff; do :; done
	named=false
	while read -r word; do
		case $word in
		--cached | --staged) exit 0 ;;
		--) if $named; then exit 1; else exit 0; fi ;;
		-*) ;;
		*) named=true; test -e "$GIT_PREFIX$word" || exit 1 ;;
		esac
	done
} || case $(git version) in 'git version 2.3'[0-9].* | 'git version 2.4'[0-2].*) exit 1 ;; esac
`

// QueryToken returns the token in a name that begins with QueryPrefix.
func QueryToken(name string) string {
	token, _, _ := strings.Cut(strings.TrimPrefix(name, QueryPrefix), "-")
	return token
}

// Answer is what the hook tells git. Its paths start at the top of the work tree, which is "".
type Answer struct {
	reopen, changed []byte
}

// Changed has git look at a path again.
func (a *Answer) Changed(p string) { a.changed = appendWord(append(a.changed, ' '), p) }

// ChangedBelow has git look again at every file that it tracks below a directory other than the top.
func (a *Answer) ChangedBelow(dir string) { a.Changed(dir + "/") }

// Relist has git list a directory again, as it does when told of any name there.
func (a *Answer) Relist(dir string) { a.Changed(path.Join(dir, ".wsfsd")) }

// Reopen has the hook open a regular file or a directory, which makes an NFS
// client drop what it has cached of it. Otherwise git could take old attributes
// for the present ones, and never look again. A directory comes before its entries.
func (a *Answer) Reopen(p string) {
	a.reopen = append(appendWord(append(a.reopen, "true <"...), "./"+p), '\n')
}

// Everything replaces the changed paths with the answer that has git look at all of them.
func (a *Answer) Everything() { a.changed = []byte(" /") }

// Len is about the length of Script.
func (a *Answer) Len() int { return len(a.reopen) + len(a.changed) }

// Script returns the answer as shell text for the hook to run. It is one
// command, so a read that is cut short runs none of it.
func (a *Answer) Script(nextToken string) []byte {
	script := append(make([]byte, 0, a.Len()+len(nextToken)+64), "{\n"...)
	script = append(script, a.reopen...)
	script = appendWord(append(script, `printf '%s\0' `...), nextToken)
	return append(append(script, a.changed...), "\n} 2>/dev/null\n"...)
}

func appendWord(script []byte, word string) []byte {
	return append(append(append(script, '\''), strings.ReplaceAll(word, "'", `'\''`)...), '\'')
}
