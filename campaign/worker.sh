# The scripted worker. $1 is the log, which outlasts whatever becomes of the tree.
request=$(cat)
eval "$(printf %s "$request" | sed -n 's/.*Campaign: \([a-z0-9= ]*\);.*/\1/p')"
run=$(printf %s "$request" | grep -o 'run_[a-z0-9]\{16\}' | head -n 1)
note() { echo "$number $2:$run" >>"$1"; }

note "$1" begin || exit 1
setsid sleep 600 >/dev/null 2>&1 &
mkdir -p "tasks/$number"
echo "$run" >>"tasks/$number/runs"
note "$1" wrote
sleep "0.0$pause"

# A change, a removal and a new file, which must arrive together.
echo "$number" >>"lane$lane.txt"
rm -f "last$lane".*
: >"last$lane.$number"
if [ "$contends" = true ]; then
  sed -i '/^[<=>]\{7\}/d' shared.txt
  echo "$number" >>shared.txt
fi
case "$flawed $request" in
  false* | *"Mend it"*) rm -f broken; note "$1" sound ;;
  *) : >broken ;;
esac
echo '{"protocol":"engineering-worker/1","outcome":"completed","summary":"Done.","changed_files":[],"validation":[],"known_limitations":[],"exit_code":0}'
