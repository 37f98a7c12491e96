pwd | cut -d/ -f1
cd src && ls
cd src/util; cd ..; ls; cd - >/dev/null; ls
cd nowhere
cd README.md
ls
ls -a src
ls -A
ls -1 src docs
ls README.md src
ls -d src */
ls -R src
ls -r
ls -F
ls -p src
ls -S *.txt
ls nowhere README.md
ls --bogus
ls -n README.md fruit.txt | cut -c1-12
ls src/*.go src/*/*.go
ls *.nothing
ls docs-link
cat README.md
cat README.md fruit.txt
cat -n no-newline.txt README.md
cat -b README.md
cat -s README.md
cat -A crlf.txt table.tsv
cat nowhere README.md
cat src
cat < fruit.txt
echo hi | cat - README.md
cat link.md
cat 'with space.txt'
cat -Z README.md
head numbers.txt
head -3 numbers.txt
head -n 2 fruit.txt README.md
head -n -25 numbers.txt
head -c 7 README.md
head -c -7 README.md
head -qn1 fruit.txt README.md
head -n 0 fruit.txt
head -n x fruit.txt
tail numbers.txt
tail -2 no-newline.txt
tail -n +28 numbers.txt
tail -c 5 fruit.txt
tail -n1 fruit.txt README.md
head -n 20 numbers.txt | tail -n 5
seq 100000 | tail -n 2
seq 1000000 | head -n 2
wc README.md
wc -l fruit.txt
wc -l *.txt
wc -c < README.md
wc < README.md
cat fruit.txt | wc
wc -lw README.md nowhere
find . | sort
find src -type f | sort
find . -name '*.go' | sort
find . -iname 'readme*'
find . -maxdepth 1 -type d | sort
find . -mindepth 2 -type f | sort
find . -type l | sort
find . -path './src/*' -not -name '*_test.go' -type f | sort
find . \( -name '*.md' -o -name '*.py' \) | sort
find . -name src -prune -o -name '*.go' -print
find . -empty
find . -type f -size +60c | sort
find . -type f -mmin -60 -name 'f*'
find src -name '*.go' -exec wc -l {} \; | sort
find src -name '*.go' -exec grep -l func {} + | sort
find src/ -type f -printf '%P %f %s %d\n' | sort
find . -regex '.*\.\(py\|tsv\)' | sort
find . -type f -executable
find . -type f -print0 | sort -z | xargs -0 wc -c
find nowhere
find . -bogus
grep apple fruit.txt
grep -i APPLE fruit.txt
grep -v apple fruit.txt
grep -n func src/main.go
grep -c an fruit.txt README.md
grep -w app fruit.txt
grep -x apple fruit.txt
grep -o 'a[a-z]' fruit.txt
grep -E 'apple|cherry' fruit.txt
grep 'apple\|cherry' fruit.txt
grep 'main()' src/main.go
grep -E '^[0-9]{2}$' numbers.txt
grep '^1\+$' numbers.txt
grep '\<func\>' src/main.go
grep '[[:upper:]]' fruit.txt
grep -F '.' README.md
grep -P '\d\d' table.tsv
grep -e apple -e date fruit.txt
grep -f fruit.txt fruit.txt
grep -m2 a fruit.txt
grep -n -A1 -B2 -e '^5' -e 20 numbers.txt
grep -C1 func src/main.go src/util/util.go
grep -r TODO | sort
grep -rn TODO . | sort
grep -rl func src/ | sort
grep -rL func src | sort
grep -rc TODO src | sort
grep -rh TODO src | sort
grep -r --include='*.py' TODO .
grep -r --exclude='*.go' --exclude-dir=build TODO . | sort
grep -rI TODO . | sort
grep -H apple fruit.txt
grep -q apple fruit.txt && echo yes
grep nothing fruit.txt
grep apple nowhere fruit.txt
grep -s apple nowhere
grep apple src
grep TODO blob.bin
grep -c TODO blob.bin
grep 'one$' crlf.txt
grep '[' fruit.txt
grep --bogus a fruit.txt
seq 200000 | grep -n 99999
seq 200000 | grep -c 7
rg TODO | sort
rg -n TODO src | sort
rg TODO . | sort
rg apple fruit.txt
rg -i APPLE fruit.txt README.md | sort
rg -S Apple fruit.txt; rg -S apple fruit.txt
rg -l func | sort
rg -c TODO | sort
rg --count-matches a fruit.txt
rg --files | sort
rg --files src | sort
rg --files -g '*.go' | sort
rg --files --hidden -g '!.git' | sort
rg --no-ignore -l TODO | sort
rg -uu -l TODO -g '!.git' | sort
rg -g '*.{py,md}' TODO | sort
rg -g '!src' TODO | sort
rg -g 'src/**/*.go' -l . | sort
rg -t go -l . | sort
rg -T go -l TODO | sort
rg -w app fruit.txt
rg -F 'main()'
rg -o '\d+' table.tsv
rg -v a fruit.txt
rg -n -C1 '^(5|20)$' numbers.txt
rg --sort path -A1 func src
rg --sort path --heading -n TODO src
rg --max-depth 1 -l TODO | sort
rg -m1 -I func src | sort
rg --files-without-match func src | sort
rg TODO blob.bin
cd src && rg TODO | sort
cat fruit.txt | rg -n an
rg nothing
rg '(' fruit.txt
rg a nowhere
rg --bogus a
sort fruit.txt
sort -r fruit.txt
sort -u fruit.txt
sort -f fruit.txt
sort -n numbers.txt | tail -3
sort -rn numbers.txt | head -3
sort -k2 table.tsv
sort -k2,2nr -k1,1 table.tsv
sort -t, -k3n people.csv
printf '1.10\n1.9\n1.2a\n' | sort -V
printf '2M\n3K\n900\n' | sort -h
sort nowhere
sort fruit.txt | uniq -c | sort -rn
sort fruit.txt | uniq -d
sort fruit.txt | uniq -u
sort -f fruit.txt | uniq -ic
cut -f2 table.tsv
cut -d, -f1,3 people.csv
cut -d, -f2- people.csv README.md
cut -d, -s -f2 --complement people.csv README.md
cut -c2-4 fruit.txt
cut fruit.txt
find src -name '*.go' | sort | xargs grep -n func
printf 'a b\nc\n' | xargs -n2 echo x
ls src | xargs -I{} echo '[{}]'
echo nothing | xargs cat
basename src/main.go .go; dirname src/main.go; dirname x
false || echo no; true && echo yes; ! true
for f in *.txt; do echo "$f: $(wc -l < "$f")"; done
while IFS=, read -r a b c; do echo "$c|$b|$a"; done < people.csv
cat fruit.txt | while read f; do n=$((n+1)); done; echo "[$n]"
i=0; until [ $i -ge 3 ]; do i=$((i+1)); done; echo $i
for ((i=0;i<5;i++)); do [[ $i == 1 ]] && continue; ((i==3)) && break; echo $i; done
for a in 1 2; do for b in 1 2; do echo $a$b; continue 2; done; done
if [ -f README.md -a ! -d README.md ]; then echo file; elif true; then echo other; fi
[[ abc12 =~ ^([a-z]+)([0-9]+)$ ]] && echo ${BASH_REMATCH[2]}
case main.go in *.py) echo py;; *.go|*.c) echo code;; *) echo other;; esac
f() { local x=$1; echo "$x $#"; return 3; }; x=out; f a b; echo $? $x
a=(x 'y z'); a+=(w); a[9]=v; echo ${#a[@]} ${!a[@]}; for e in "${a[@]}"; do echo $e; done
declare -A m=([a]=1); m[b]=2; echo ${#m[@]} ${m[b]}
p=src/util/util.go; echo ${p##*/} ${p%.*} ${p//util/x} ${#p} ${p:4:4} ${q:-none} ${p^^}
set -u; x=1; echo ${x:-$(ls nowhere)} ${y:+$y} ${y:-${z:-a b}} ${w=5} $w "${x:+set}" ${y:-}
d='app/[id]'; p=$d/page; echo "${p#"$d"/}" "${p%/*}" "${p#app\/}" ${p//\//-}
x=a,b; echo "${x//,/$'\n'}"; y=a\ b; echo "$y"
echo {a,b}{1..3} '$x' "`echo tick`" ~nobody-here
printf '%-6s|%3d|%.2f|%x\n' a 5 1.5 255 b 6 2 16; echo -e 'a\tb'; echo -n c
set -e; false; echo unreachable
set -euo pipefail; false && true; cat nowhere | wc -l; echo unreachable
(cd src; exit 4); echo $?; ls README.md
cat <(echo one) <(head -1 fruit.txt); cat <<< "$(<no-newline.txt)"
cat nowhere 2>/dev/null; ls nowhere 2>&1 >/dev/null | wc -l
mapfile -t lines < fruit.txt; set -- "${lines[@]}"; shift; echo $1 $#
shopt -s globstar; echo src/**/*.go
eval 'x=1; echo $x'; echo background & wait
no-such-command
echo 'unclosed
printf '1700000000000000002\n1700000000000000001\n1700000000000000002\n' | sort -nu
printf '%s\n' 10 -2 -10 -2.5 -0 0 x .5 0.50 007 1. -.25 ' 3' | sort -n
printf '%s\n' 1.5K -1M -2K 0K 900 1k 2G x -5 | sort -hr
printf 'b 2\nB 10\na 2\nA 1\n' | sort -k1,1f -k2n
tail -n 0 numbers.txt; tail -n 99 fruit.txt; tail -c 999 fruit.txt; tail -c +60 numbers.txt; tail -c +999 numbers.txt; tail -n 3 empty README.md
wc -c fruit.txt empty numbers.txt
seq 200000 | grep -n -B2 -A3 -e 99 -e '^1277' | tail -n 700
seq 200000 | grep -C9000 -e '^50000$' -e '^150000$' | wc
seq 200000 | grep -v -A1 1 | wc
for x in a aa aba ab '' 'a*'; do case $x in a*a) echo 1;; 'a*') echo 2;; a) echo 3;; a*) echo 4;; *) echo 5;; esac; done
a=(1 2); (a[0]=x; a+=(y)); a[1]=z | a+=(w); a+=("$(a[0]=q; echo ${a[0]})"); echo ${a[@]}
