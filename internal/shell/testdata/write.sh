mkdir new
mkdir src
mkdir a/b
mkdir -p a/b/c src
touch new.txt README.md
touch -c new.txt nowhere/x
touch nowhere/x
echo one > new.txt; echo two >> new.txt
echo short > README.md
sort fruit.txt > fruit.txt
echo through > link.md
echo x > src
{ echo out; cat nowhere 2>/dev/null; } &> log.txt
cp README.md copy.md
cp README.md fruit.txt docs
cp README.md fruit.txt nowhere
cp README.md README.md
cp link.md copy.md
cp src copy
cp -r src copy
cp -r src docs
cp -r src/. docs
cp -a src run.sh docs/
cp -n README.md fruit.txt
mv README.md new.md
mv *.txt docs/
mv src lib
mv src src/util
mv nowhere x
mv -t docs fruit.txt
rm README.md link.md
rm nowhere
rm -f nowhere
rm src
rm -rf src docs-link
rm -rf .
rm -r src/*
find . -name '*.txt' -delete
find src -name '*.go' | xargs rm
seq 100000 >long; tail -n 30000 long | head -n 2; tail -n 99999 long | head -n 1; tail -c 70000 long | wc; wc -l <long
